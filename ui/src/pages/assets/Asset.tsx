import { Play, Plus } from "lucide-react";
import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import {
  Button,
  Card,
  Code,
  Empty,
  Facts,
  Field,
  FormDialog,
  Loaded,
  Page,
  Pager,
  StateIcon,
  Table,
  Time,
} from "../../design";
import { dagLink, runLink, taskLink } from "../../lib/links";
import { Link, navigate, setSearch, useSearch } from "../../lib/router";
import type { PageProps } from "../../shell/registry";
import { Lineage, neighbours } from "./Lineage";
import { ConsumerNeeds } from "./needs";

const PAGE = 25;

export default function AssetPage({ params }: PageProps) {
  const query = useGet("/api/v2/assets/{asset_id}", { asset_id: Number(params.assetId) });
  return <Loaded query={query}>{(asset) => <Asset asset={asset} />}</Loaded>;
}

function Asset({ asset }: { asset: Schema["Asset"] }) {
  const can = useCan();
  const [dialog, open] = useState<"event" | "materialize">();
  const graph = useGet("/ui/assets", {}).data;
  const node = graph?.assets.find((each) => each.id === asset.id);
  const [producer, ...others] = new Set(asset.producing_tasks.map((each) => each.dag_id));
  const consumers = graph?.consumers.filter((each) => node?.consumers.includes(each.dag_id));
  const actions = (
    <>
      {can("post_asset_events") && (
        <Button icon={Plus} onClick={() => open("event")}>
          Post an event
        </Button>
      )}
      {producer && !others.length && can("edit", producer) && (
        <Button kind="primary" icon={Play} onClick={() => open("materialize")}>
          Materialize
        </Button>
      )}
    </>
  );
  const tasks = (list: typeof asset.producing_tasks) =>
    list.length > 0 &&
    list.map(({ dag_id, task_id }) => (
      <div key={`${dag_id} ${task_id}`}>
        <Link to={dagLink(dag_id)}>{dag_id}</Link> › {task_id}
      </div>
    ));
  return (
    <Page title={asset.name} subtitle="Asset" actions={actions}>
      {graph && node && (
        <div className="card lineage around">
          <Lineage graph={graph} assets={neighbours(graph.assets, node)} current={node} />
        </div>
      )}
      <div className="columns asset-cards">
        <Card title="About">
          <Facts
            facts={{
              URI: <code>{asset.uri}</code>,
              Group: asset.group,
              "Produced by": tasks(asset.producing_tasks) || "No task: a watcher or the REST API must post its events",
              "Read by": tasks(asset.consuming_tasks),
              Aliases: asset.aliases.map((each) => each.name).join(", "),
              Watchers: asset.watchers.map((each) => each.name).join(", "),
              Extra: Object.keys(asset.extra).length > 0 && <Code value={asset.extra} />,
            }}
          />
        </Card>
        <Card title="What its consumers wait for">
          <div className="stack">
            {consumers?.map((each) => (
              <ConsumerNeeds key={each.dag_id} consumer={each} assets={graph!.assets} />
            ))}
            {consumers?.length === 0 && <span className="muted">No DAG is scheduled on this asset.</span>}
          </div>
        </Card>
      </div>
      <Events id={asset.id} />
      {dialog === "event" && <PostEvent asset={asset} onClose={() => open(undefined)} />}
      {dialog === "materialize" && (
        <FormDialog
          title={`Materialize ${asset.name}?`}
          submit="Trigger"
          action={() => send("post", "/api/v2/assets/{asset_id}/materialize", { asset_id: asset.id }, {})}
          then={(run) => navigate(runLink(run.dag_id, run.dag_run_id))}
          onClose={() => open(undefined)}
        >
          <p>This triggers a run of {producer}, which produces it.</p>
        </FormDialog>
      )}
    </Page>
  );
}

function Events({ id }: { id: number }) {
  const offset = Number(useSearch().get("offset")) || 0;
  const query = useGet(
    "/api/v2/assets/events",
    { asset_id: id, order_by: ["-timestamp"], offset, limit: PAGE },
    { keep: true },
  );
  const source = (event: Schema["Event"]) => {
    const { source_dag_id: dag, source_run_id: run, source_task_id: task } = event;
    if (!(dag && run && task)) return <span className="muted">A watcher or a person</span>;
    return (
      <Link className="link" to={taskLink(dag, run, task, event.source_map_index)}>
        {dag} › {task}
      </Link>
    );
  };
  const runs = (event: Schema["Event"]) => (
    <span className="row">
      {event.created_dagruns.map((run) => (
        <Link key={run.dag_id} className="link row" to={runLink(run.dag_id, run.run_id)}>
          <StateIcon state={run.state} />
          {run.dag_id}
        </Link>
      ))}
    </span>
  );
  const extra = (event: Schema["Event"]) => Object.keys(event.extra).length > 0 && JSON.stringify(event.extra);
  return (
    <Card title="Events" flush>
      <Loaded query={query}>
        {(reply) => (
          <Table
            label="Events"
            rows={reply.asset_events}
            rowKey={(row) => row.id}
            empty={<Empty title="No events yet">Each success of a task that produces it adds one.</Empty>}
            columns={[
              { title: "When", cell: (row) => <Time at={row.timestamp} /> },
              { title: "From", cell: source },
              { title: "Runs that it began", cell: runs },
              { title: "Extra", kind: "main", minor: true, cell: (row) => <code className="muted">{extra(row)}</code> },
            ]}
          />
        )}
      </Loaded>
      <Pager
        offset={offset}
        limit={PAGE}
        total={query.data?.total_entries ?? 0}
        onChange={(to) => setSearch({ offset: to || null })}
      />
    </Card>
  );
}

function PostEvent({ asset, onClose }: { asset: Schema["Asset"]; onClose: () => void }) {
  const [extra, setExtra] = useState("");
  const post = () =>
    send(
      "post",
      "/api/v2/assets/events",
      {},
      { asset_id: asset.id, extra: JSON.parse(extra.trim() || "{}") as Record<string, unknown> },
    );
  return (
    <FormDialog
      title={`Post an event for ${asset.name}`}
      submit="Post"
      done="Posted the event"
      action={post}
      onClose={onClose}
    >
      <p>The DAGs that are scheduled on this asset will take it as updated.</p>
      <Field label="Extra" hint="A JSON object, or nothing.">
        <textarea className="mono" rows={4} value={extra} onChange={(event) => setExtra(event.target.value)} />
      </Field>
    </FormDialog>
  );
}
