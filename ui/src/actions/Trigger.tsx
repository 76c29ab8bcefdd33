import "./actions.css";
import { useState } from "react";
import { type Schema, send } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { Checkbox, Dialog, Field, FormDialog, Loaded } from "../design";
import { runLink } from "../lib/links";
import { navigate } from "../lib/router";
import { fromWallClock, toWallClock, useZone } from "../lib/time";
import { ParamFields } from "./ParamFields";
import { allValues, type Drafts, isMasked, type Params, readJson } from "./params";

interface TriggerProps {
  dagId: string;
  /** Of an earlier run, to start from. */
  conf?: Record<string, unknown>;
  /** The query to keep when the new run is opened. */
  search?: string;
  onClose: () => void;
}

export const useUnpause = (dag_id: string) =>
  useAction(() => send("patch", "/api/v2/dags/{dag_id}", { dag_id }, { is_paused: false }));

export function Trigger(props: TriggerProps) {
  const details = useGet("/api/v2/dags/{dag_id}/details", { dag_id: props.dagId });
  if (details.data) return <TriggerForm {...props} dag={details.data} />;
  return (
    <Dialog title={`Trigger ${props.dagId}`} onClose={props.onClose}>
      <Loaded query={details}>{() => null}</Loaded>
    </Dialog>
  );
}

function TriggerForm({ dag, conf = {}, search = "", onClose }: TriggerProps & { dag: Schema["DagDetails"] }) {
  const { dag_id } = dag;
  const zone = useZone();
  const declared = Object.entries(dag.params as Params);
  const params = Object.fromEntries(
    declared.map(([name, param]) => [name, Object.hasOwn(conf, name) ? { ...param, value: conf[name] } : param]),
  );
  const undeclared = Object.entries(conf).filter(([name, value]) => !Object.hasOwn(params, name) && !isMasked(value));
  const [drafts, setDrafts] = useState<Drafts>({});
  const [extra, setExtra] = useState(undeclared.length ? JSON.stringify(Object.fromEntries(undeclared), null, 2) : "");
  const [opened] = useState(() => toWallClock(Date.now(), zone));
  const [date, setDate] = useState(opened);
  const [runId, setRunId] = useState("");
  const [note, setNote] = useState("");
  const [unpausing, setUnpausing] = useState(true);
  const unpause = useUnpause(dag_id);

  function trigger() {
    const more = extra.trim() ? readJson("The configuration", extra) : {};
    if (typeof more !== "object" || !more || Array.isArray(more))
      throw new Error('The configuration must be an object, such as {"region": "north"}.');
    return send(
      "post",
      "/api/v2/dags/{dag_id}/dagRuns",
      { dag_id },
      {
        logical_date: date === opened ? new Date().toISOString() : date ? fromWallClock(date, zone) : null,
        dag_run_id: runId.trim() || null,
        conf: { ...allValues(params, drafts, zone), ...more },
        note: note || null,
      },
    );
  }

  return (
    <FormDialog
      title={`Trigger ${dag.dag_display_name}`}
      submit="Trigger"
      action={trigger}
      then={(run) => {
        if (dag.is_paused && unpausing) unpause.mutate();
        if (run) navigate(runLink(dag_id, run.dag_run_id) + search);
      }}
      onClose={onClose}
    >
      <ParamFields params={params} drafts={drafts} onChange={setDrafts} />
      <details open={!declared.length || !!undeclared.length}>
        <summary>Run options</summary>
        <div className="stack">
          <div className="columns">
            <Field label="Logical date" hint={`In ${zone}. Empty for none.`}>
              <input type="datetime-local" step={1} value={date} onChange={(event) => setDate(event.target.value)} />
            </Field>
            <Field label="Run ID">
              <input placeholder="Generated" value={runId} onChange={(event) => setRunId(event.target.value)} />
            </Field>
          </div>
          <Field label="Configuration" hint={declared.length ? "JSON, added to the params above" : "JSON"}>
            <textarea
              className="mono"
              rows={3}
              placeholder="{}"
              spellCheck={false}
              value={extra}
              onChange={(event) => setExtra(event.target.value)}
            />
          </Field>
          <Field label="Note">
            <input value={note} onChange={(event) => setNote(event.target.value)} />
          </Field>
        </div>
      </details>
      {dag.is_paused && <UnpauseChoice checked={unpausing} onChange={setUnpausing} />}
    </FormDialog>
  );
}

export function UnpauseChoice(props: { checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <div className="field">
      <Checkbox label="Unpause the DAG" {...props} />
      <small>{props.checked ? "Its schedule starts too." : "Nothing runs until it is unpaused."}</small>
    </div>
  );
}
