import { Hand, Plus } from "lucide-react";
import { type ComponentProps, useId, useState } from "react";
import { type Schema, send } from "../../api/client";
import { useDagList } from "../../api/dagList";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import { Badge, Button, Card, Empty, Field, FormDialog, Loaded, Segmented, Table, Time } from "../../design";
import { dagLink, runLink } from "../../lib/links";
import { Link } from "../../lib/router";
import { fromWallClock, useZone } from "../../lib/time";

type Hold = Schema["Hold"];
const KINDS = {
  hold: ["Hold", "The task waits. One that is running is left to end."],
  bypass: ["Bypass", "The task succeeds without running, so its successors go on. It gives no XCom or asset event."],
  window: ["Window", "Every task of the DAGs with this tag waits. Those that are running are left to end."],
} as const;
type Kind = keyof typeof KINDS;
const kindOf = (hold: Hold): Kind => (hold.tag ? "window" : hold.kind);

export function Holds() {
  const can = useCan();
  const list = useGet("/api/v2/holds", {}, { topics: ["audit"] });
  const dagIds = (useDagList().data?.dags ?? []).map((dag) => dag.dag_id).filter((id) => can("edit", id));
  const [placing, setPlacing] = useState(false);
  const [releasing, setReleasing] = useState<Hold>();
  return (
    <div className="stack">
      {dagIds.length > 0 && (
        <div className="row">
          <span className="grow" />
          <Button kind="primary" icon={Plus} onClick={() => setPlacing(true)}>
            Hold or bypass
          </Button>
        </div>
      )}
      <Card flush>
        <Loaded query={list}>
          {({ holds }) => (
            <Table
              label="Holds"
              rows={holds}
              rowKey={(hold) => hold.id}
              empty={
                <Empty icon={Hand} title="Nothing is held">
                  Hold a task so that it waits, or bypass it so that its successors go on.
                </Empty>
              }
              columns={[
                {
                  title: "Kind",
                  cell: (hold) => <Badge tone={hold.kind === "hold" ? "warn" : "info"}>{KINDS[kindOf(hold)][0]}</Badge>,
                },
                { title: "On", cell: (hold) => <Target hold={hold} /> },
                { title: "Reason", kind: "main", cell: (hold) => hold.reason },
                { title: "By", minor: true, cell: (hold) => hold.placed_by },
                { title: "From", minor: true, cell: (hold) => <Time at={hold.starts_at ?? hold.placed_at} /> },
                { title: "Until", cell: (hold) => (hold.expires_at ? <Time at={hold.expires_at} /> : "released") },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (hold) =>
                    (hold.dag_id ? can("edit", hold.dag_id) : can("manage_resources")) && (
                      <Button onClick={() => setReleasing(hold)}>Release</Button>
                    ),
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
      {placing && <Place dagIds={dagIds} onClose={() => setPlacing(false)} />}
      {releasing && (
        <FormDialog
          title={`Release this ${kindOf(releasing)}?`}
          submit="Release"
          done="Released"
          action={() => send("delete", "/api/v2/holds/{hold_id}", { hold_id: releasing.id })}
          onClose={() => setReleasing(undefined)}
        >
          <Target hold={releasing} />
          <p>
            {releasing.placed_by} placed it: {releasing.reason}
          </p>
        </FormDialog>
      )}
    </div>
  );
}

function Target({ hold: { dag_id, tag, task_id, run_id } }: { hold: Hold }) {
  if (!dag_id) return <div>All tagged {tag}</div>;
  return (
    <div>
      <Link to={run_id ? runLink(dag_id, run_id) : dagLink(dag_id)}>{dag_id}</Link>
      <div className="muted">
        {task_id ?? "All tasks"}, in {run_id ?? "every run"}
      </div>
    </div>
  );
}

function Suggesting({ options, ...props }: { options: string[] } & ComponentProps<"input">) {
  const id = useId();
  return (
    <>
      <input list={id} autoComplete="off" spellCheck={false} {...props} />
      <datalist id={id}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </>
  );
}

function Place({ dagIds, onClose }: { dagIds: string[]; onClose: () => void }) {
  const zone = useZone();
  const kinds: Kind[] = useCan()("manage_resources") ? ["hold", "bypass", "window"] : ["hold", "bypass"];
  const [kind, setKind] = useState<Kind>("hold");
  const [form, setForm] = useState({ dag: "", tag: "", task: "", run: "", reason: "", from: "", until: "" });
  const bind = (name: keyof typeof form) => ({
    value: form[name],
    onChange: (event: { target: { value: string } }) => setForm({ ...form, [name]: event.target.value }),
  });
  const [dag_id, known] = [form.dag.trim(), { enabled: dagIds.includes(form.dag.trim()) }];
  const tasks = useGet("/api/v2/dags/{dag_id}/tasks", { dag_id }, known).data?.tasks ?? [];
  const runs = useGet("/api/v2/dags/{dag_id}/dagRuns", { dag_id, order_by: ["-run_after"], limit: 20 }, known).data;
  const tags = new Set(useDagList().data?.dags.flatMap((dag) => dag.tags));
  const place = () =>
    send(
      "post",
      "/api/v2/holds",
      {},
      {
        ...(kind === "window"
          ? { tag: form.tag.trim() }
          : { kind, dag_id, task_id: form.task.trim() || null, run_id: form.run.trim() || null }),
        reason: form.reason,
        starts_at: form.from ? fromWallClock(form.from, zone) : null,
        expires_at: form.until ? fromWallClock(form.until, zone) : null,
      },
    );
  return (
    <FormDialog title="Hold or bypass" submit="Place" done="Placed" action={place} onClose={onClose}>
      <Segmented label="Kind" value={kind} options={kinds.map((each) => [each, KINDS[each][0]])} onChange={setKind} />
      <p className="muted">{KINDS[kind][1]}</p>
      {kind === "window" ? (
        <Field label="Tag">
          <Suggesting required options={[...tags].sort()} {...bind("tag")} />
        </Field>
      ) : (
        <>
          <Field label="DAG">
            <Suggesting required options={dagIds} {...bind("dag")} />
          </Field>
          <div className="columns">
            <Field label="Task" hint={kind === "hold" && "Empty for all"}>
              <Suggesting required={kind === "bypass"} options={tasks.map((task) => task.task_id)} {...bind("task")} />
            </Field>
            <Field label="Run" hint="Empty for every run">
              <Suggesting options={runs?.dag_runs.map((run) => run.dag_run_id) ?? []} {...bind("run")} />
            </Field>
          </div>
        </>
      )}
      <Field label="Reason">
        <input required maxLength={1000} {...bind("reason")} />
      </Field>
      <div className="columns">
        <Field label="From" hint={`In ${zone}. Empty for now`}>
          <input type="datetime-local" max="9998-12-31T23:59" {...bind("from")} />
        </Field>
        <Field label="Until" hint="Empty for until it is released">
          <input type="datetime-local" max="9998-12-31T23:59" {...bind("until")} />
        </Field>
      </div>
    </FormDialog>
  );
}
