import { useState } from "react";
import { type Schema, send } from "../api/client";
import { Checkbox, Field, FormDialog, Time } from "../design";
import { useDebounced } from "../lib/hooks";
import { dagLink } from "../lib/links";
import { navigate } from "../lib/router";
import { fromWallClock, toWallClock, useZone } from "../lib/time";
import { ParamFields } from "./ParamFields";
import { changedValues, type Drafts, isOptional, type Params } from "./params";
import { isReady, Preview, usePreview } from "./Preview";
import { UnpauseChoice, useUnpause } from "./Trigger";

const REPROCESS = {
  none: "Missing runs only",
  failed: "Missing and failed runs",
  completed: "Missing and all finished runs",
};
const WEEK_MS = 7 * 864e5;

export function Backfill({ dag, onClose }: { dag: Schema["DagDetails"]; onClose: () => void }) {
  const { dag_id } = dag;
  const [zone, params] = [useZone(), dag.params as Params];
  const [from, setFrom] = useState(() => `${toWallClock(Date.now() - WEEK_MS, zone).slice(0, 10)}T00:00`);
  const [to, setTo] = useState(() => toWallClock(Date.now(), zone).slice(0, 16));
  const [reprocess, setReprocess] = useState<keyof typeof REPROCESS>("none");
  const [atOnce, setAtOnce] = useState(String(Math.min(dag.max_active_runs, 10) || 1));
  const [backwards, setBackwards] = useState(false);
  const [drafts, setDrafts] = useState<Drafts>({});
  const [unpausing, setUnpausing] = useState(true);
  const unpause = useUnpause(dag_id);

  const request = () => ({
    dag_id,
    from_date: fromWallClock(from, zone),
    to_date: fromWallClock(to, zone),
    reprocess_behavior: reprocess,
    run_backwards: backwards,
  });
  const conf = () => (Object.keys(drafts).length ? changedValues(params, drafts, zone) : null);
  const dates = `${from} ${to}`;
  const typed = useDebounced(dates, 300) === dates && !!from && !!to;
  const preview = usePreview(
    { dates, reprocess, backwards, drafts },
    async () => (await send("post", "/api/v2/backfills/dry_run", {}, { ...request(), dag_run_conf: conf() })).backfills,
    typed,
  );

  return (
    <FormDialog
      title={`Backfill ${dag.dag_display_name}`}
      submit="Start backfill"
      disabled={!isReady(preview)}
      action={() =>
        send("post", "/api/v2/backfills", {}, { ...request(), max_active_runs: Number(atOnce), dag_run_conf: conf() })
      }
      then={() => {
        if (dag.is_paused && unpausing) unpause.mutate();
        navigate(`${dagLink(dag_id)}/backfills`);
      }}
      onClose={onClose}
    >
      <div className="columns">
        <Field label="From" hint={`Logical dates, in ${zone}`}>
          <input
            type="datetime-local"
            required
            max="9999-12-31T23:59"
            value={from}
            onChange={(event) => setFrom(event.target.value)}
          />
        </Field>
        <Field label="To" hint="Included">
          <input
            type="datetime-local"
            required
            max="9999-12-31T23:59"
            value={to}
            onChange={(event) => setTo(event.target.value)}
          />
        </Field>
        <Field label="What to run">
          <select value={reprocess} onChange={(event) => setReprocess(event.target.value as typeof reprocess)}>
            {Object.entries(REPROCESS).map(([value, text]) => (
              <option key={value} value={value}>
                {text}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Runs at once">
          <input type="number" required min={1} value={atOnce} onChange={(event) => setAtOnce(event.target.value)} />
        </Field>
      </div>
      <Checkbox label="Newest first" checked={backwards} onChange={setBackwards} />
      <Preview
        query={preview}
        noun="run"
        verb="started"
        none="No slot between these dates needs a run."
        row={(run) => <Time at={run.logical_date} />}
      />
      {!!Object.keys(params).length && (
        <details open={Object.values(params).some((param) => param.value == null && !isOptional(param))}>
          <summary>Params</summary>
          <div className="stack">
            <ParamFields params={params} drafts={drafts} onChange={setDrafts} />
          </div>
        </details>
      )}
      {dag.is_paused && <UnpauseChoice checked={unpausing} onChange={setUnpausing} />}
    </FormDialog>
  );
}
