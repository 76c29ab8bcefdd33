import "./dags.css";
import { Play, SearchX, Workflow } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import { PausedBadge, PauseSwitch } from "../../actions/Pause";
import { Trigger } from "../../actions/Trigger";
import type { Schema } from "../../api/client";
import { useDagList } from "../../api/dagList";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import {
  Badge,
  Button,
  Card,
  Dash,
  Empty,
  Loaded,
  Page,
  SearchBox,
  Segmented,
  Select,
  StateIcon,
  stateName,
  Time,
  VirtualList,
} from "../../design";
import { useDebounced } from "../../lib/hooks";
import { dagLink, runLink } from "../../lib/links";
import { Link, navigate, setSearch, useSearch } from "../../lib/router";
import { count, matcher, plural } from "../../lib/text";
import { formatTime, useZone } from "../../lib/time";

type Dag = Schema["DagRow"];

const STATES: [value: string, label: string, test: (dag: Dag) => boolean][] = [
  ["", "All", () => true],
  ["failed", "Failed", (dag) => dag.last_state === "failed"],
  ["running", "Running", (dag) => dag.active_runs > 0],
  ["active", "Active", (dag) => !dag.is_paused],
  ["paused", "Paused", (dag) => dag.is_paused],
];
const time = (at: string | null, otherwise: number) => (at ? Date.parse(at) : otherwise);
const ORDERS: [value: string, label: string, key: (dag: Dag) => string | number][] = [
  ["", "By name", (dag) => dag.display_name.toLowerCase()],
  ["last_run", "By last run", (dag) => -time(dag.last_run_after, 0)],
  ["next_run", "By next run", (dag) => time(dag.is_paused ? null : dag.next_run_after, Infinity)],
];
// Recent runs are read for so many rows at a time.
const BLOCK = 24;

export function DagList() {
  const list = useDagList();
  return (
    <Page fill title="DAGs" subtitle={list.data && plural(list.data.dags.length, "DAG")}>
      <Loaded query={list}>{({ dags }) => <Filtered dags={dags} />}</Loaded>
    </Page>
  );
}

function Filtered({ dags }: { dags: Dag[] }) {
  const search = useSearch();
  const [text = "", state = "", tag = "", owner = "", order = ""] = ["search", "state", "tags", "owners", "sort"].map(
    (name) => search.get(name) ?? "",
  );
  const [triggering, setTriggering] = useState<string>();
  const [block, setBlock] = useState(0);
  const onRange = useCallback((from: number) => setBlock(Math.floor(from / BLOCK)), []);
  const view = `${block} ${text}`;
  const resting = useDebounced(view, 80) === view;

  const sorted = useMemo(() => {
    const key = (ORDERS.find(([value]) => value === order) ?? ORDERS[0]!)[2];
    const keyed = dags.map((dag) => [key(dag), dag] as const);
    return keyed.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0)).map(([, dag]) => dag);
  }, [dags, order]);
  const { shown, states } = useMemo(() => {
    const matches = matcher(text);
    const found = sorted.filter(
      (dag) =>
        (!tag || dag.tags.includes(tag)) &&
        (!owner || dag.owners.includes(owner)) &&
        matches(dag.dag_id, dag.display_name, dag.description, ...dag.tags),
    );
    return {
      shown: found.filter(STATES.find(([value]) => value === state)?.[2] ?? Boolean),
      states: STATES.map(
        ([value, label, test]) =>
          [
            value,
            <>
              {label} <small className="figure">{count(found.filter(test).length)}</small>
            </>,
          ] as const,
      ),
    };
  }, [sorted, text, state, tag, owner]);
  const [tags, owners] = useMemo(
    () =>
      (["tags", "owners"] as const).map((field) =>
        [...new Set(dags.flatMap((dag) => dag[field]))].sort().map((name) => [name, name] as const),
      ),
    [dags],
  );

  if (!dags.length)
    return (
      <Empty icon={Workflow} title="No DAGs yet">
        <p>
          Save a Python file or a YAML spec in the DAGs folder, and it appears here. Files that do not load are listed
          on <Link to="/">Home</Link>.
        </p>
      </Empty>
    );
  return (
    <>
      <div className="dag-filters row wrap">
        <SearchBox label="Search DAGs" value={text} onChange={(search) => setSearch({ search })} />
        <Segmented label="State" value={state} options={states} onChange={(state) => setSearch({ state })} />
        <span className="grow minor" />
        <Select
          label="Tag"
          value={tag}
          options={[["", "Any tag"], ...tags!]}
          onChange={(tags) => setSearch({ tags })}
        />
        <Select
          label="Owner"
          value={owner}
          options={[["", "Any owner"], ...owners!]}
          onChange={(owners) => setSearch({ owners })}
        />
        <Select
          label="Order"
          value={order}
          options={ORDERS.map(([value, label]) => [value, label])}
          onChange={(sort) => setSearch({ sort })}
        />
      </div>
      <Card flush className="grow">
        {shown.length ? (
          <VirtualList
            key={search.toString()}
            label="DAGs"
            total={shown.length}
            rowHeight={50}
            onRange={onRange}
            header={HEADER}
            row={(n) => {
              const first = n - (n % BLOCK);
              const block = shown.slice(first, first + BLOCK).map((dag) => dag.dag_id);
              return (
                <Row key={shown[n]!.dag_id} dag={shown[n]!} block={block} resting={resting} trigger={setTriggering} />
              );
            }}
          />
        ) : (
          <Empty icon={SearchX} title="No DAG matches">
            <Button onClick={() => navigate("/dags", { replace: true })}>Remove the filters</Button>
          </Empty>
        )}
      </Card>
      {triggering && <Trigger dagId={triggering} onClose={() => setTriggering(undefined)} />}
    </>
  );
}

const HEADER = (
  <div className="line dag-row">
    <span />
    <span>DAG</span>
    <span className="minor">Schedule</span>
    <span className="owners">Owner</span>
    <span className="recent">Recent runs</span>
    <span className="minor">Last run</span>
    <span className="minor">Next run</span>
  </div>
);

function Row({
  dag,
  block,
  resting,
  trigger,
}: {
  dag: Dag;
  block: string[];
  resting: boolean;
  trigger: (dagId: string) => void;
}) {
  const { dag_id } = dag;
  const [zone, can] = [useZone(), useCan()];
  const runs = useGet("/ui/recentRuns", { dag_id: block }, { enabled: resting, keep: true }).data?.runs[dag_id];
  return (
    <div className="line dag-row">
      <span className="row">
        <PauseSwitch dagId={dag_id} paused={dag.is_paused} />
      </span>
      <div className="name">
        <div className="row">
          <Link to={dagLink(dag_id)} className="clip" title={dag_id}>
            {dag.display_name}
          </Link>
          {dag.has_import_errors && <Badge tone="bad">Broken file</Badge>}
          {!can("edit", dag_id) && <PausedBadge paused={dag.is_paused} />}
        </div>
        <div className="row">
          {dag.tags.map((tag) => (
            <button
              key={tag}
              className="badge"
              tabIndex={-1}
              title="Show the DAGs with this tag"
              onClick={() => setSearch({ tags: tag })}
            >
              {tag}
            </button>
          ))}
          {dag.description && <small className="clip">{dag.description}</small>}
        </div>
      </div>
      <span className="clip muted minor" title={dag.schedule_description ?? dag.schedule ?? undefined}>
        {dag.schedule ?? <Dash />}
      </span>
      <span className="clip muted owners">{dag.owners.join(", ")}</span>
      <span className="recent">
        {Array.isArray(runs) &&
          runs.map((run) => {
            const name = `${stateName(run.state)}: ${formatTime(run.run_after, zone)}`;
            return (
              <Link key={run.run_id} to={runLink(dag_id, run.run_id)} title={name} aria-label={name} tabIndex={-1}>
                <StateIcon state={run.state} quiet />
              </Link>
            );
          })}
      </span>
      <span className="muted minor">
        <Time at={dag.last_run_after} relative />
      </span>
      <span className="muted minor">{dag.is_paused ? "Paused" : <Time at={dag.next_run_after} relative />}</span>
      {can("edit", dag_id) && (
        <Button kind="quiet" icon={Play} label={`Trigger ${dag_id}`} onClick={() => trigger(dag_id)} />
      )}
    </div>
  );
}
