/** Clearing and marking a run, a group, a task or one index of a task. */
import { useState } from "react";
import { get, type Schema, send } from "../api/client";
import { Checkbox, Field, FormDialog, Segmented, STATES } from "../design";
import { setSearch } from "../lib/router";
import { instanceName } from "../lib/text";
import type { Selection } from "../shell/registry";
import { InstancePreview, isReady, usePreview } from "./Preview";

interface ChangeProps {
  of: Selection & { runId: string };
  onClose: () => void;
}

const REACH = {
  include_downstream: "Downstream",
  include_upstream: "Upstream",
  include_past: "Earlier runs",
  include_future: "Later runs",
};
type Reach = Partial<Record<keyof typeof REACH, boolean>>;

const nameOf = (of: Selection) => (of.taskId ? instanceName(of.taskId, of.mapIndex) : (of.groupId ?? "this run"));

function ReachChoices({ reach, onChange }: { reach: Reach; onChange: (reach: Reach) => void }) {
  return (
    <div className="choices" role="group" aria-label="Also include">
      {Object.entries(REACH).map(([key, label]) => (
        <Checkbox
          key={key}
          label={label}
          checked={!!reach[key as keyof Reach]}
          onChange={(on) => onChange({ ...reach, [key]: on })}
        />
      ))}
    </div>
  );
}

function NoteField({ note, onChange }: { note: string; onChange: (note: string) => void }) {
  return (
    <Field label="Note">
      <input
        placeholder="Why, for whoever looks next"
        value={note}
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}

/** `failed` where only the failed part of a whole is likely to be meant. */
export function Clear({ of, failed, onClose }: ChangeProps & { failed?: boolean }) {
  const { dagId: dag_id, runId: dag_run_id, taskId, groupId, mapIndex } = of;
  const isRun = !taskId && !groupId;
  const [reach, setReach] = useState<Reach>({ include_downstream: true });
  const [onlyFailed, setOnlyFailed] = useState(!!failed);
  const [latest, setLatest] = useState(true);
  const [note, setNote] = useState("");

  function clear(dry_run: boolean) {
    const options = { dry_run, only_failed: onlyFailed, run_on_latest_version: latest, note: note || null };
    if (isRun) return send("post", "/api/v2/dags/{dag_id}/dagRuns/{dag_run_id}/clear", { dag_id, dag_run_id }, options);
    const task_ids = taskId ? [mapIndex === undefined ? taskId : ([taskId, mapIndex] as [string, number])] : null;
    return send(
      "post",
      "/api/v2/dags/{dag_id}/clearTaskInstances",
      { dag_id },
      { ...options, ...reach, dag_run_id, task_ids, task_group_id: groupId },
    );
  }
  const preview = usePreview(
    { reach, onlyFailed },
    async () => ((await clear(true)) as Schema["Instances"]).task_instances,
  );

  return (
    <FormDialog
      title={`Clear ${nameOf(of)}`}
      submit="Clear and rerun"
      done="Cleared"
      // A run that failed before it had any instance can be cleared too.
      disabled={isRun && !onlyFailed ? !preview.data || preview.isPlaceholderData : !isReady(preview)}
      action={() => clear(false)}
      then={() => setSearch({ try_number: null, line: null })}
      onClose={onClose}
    >
      {!isRun && <ReachChoices reach={reach} onChange={setReach} />}
      <div className="choices">
        <Checkbox label="Only what has failed" checked={onlyFailed} onChange={setOnlyFailed} />
        <Checkbox label="Use the latest code" checked={latest} onChange={setLatest} />
      </div>
      <InstancePreview
        query={preview}
        runId={dag_run_id}
        verb="cleared"
        none={onlyFailed ? "None of these has failed." : "There are none."}
      />
      <NoteField note={note} onChange={setNote} />
    </FormDialog>
  );
}

type Outcome = "success" | "failed" | "skipped";
const OUTCOMES = [
  ["success", "Success"],
  ["failed", "Failed"],
  ["skipped", "Skipped"],
] as const;

const FINISHED: string[] = ["success", "failed", "skipped", "upstream_failed", "removed"];
const UNFINISHED = STATES.filter((state) => !FINISHED.includes(state));

export function Mark({ of, state, onClose }: ChangeProps & { state?: string | null }) {
  const { dagId: dag_id, runId: dag_run_id, taskId: task_id, groupId: group_id, mapIndex } = of;
  const isRun = !task_id && !group_id;
  const [outcome, setOutcome] = useState<Outcome>(state === "success" ? "failed" : "success");
  const [reach, setReach] = useState<Reach>({});
  const [note, setNote] = useState("");
  const [run, noted] = [{ dag_id, dag_run_id }, note ? { note } : {}];
  const RUN = "/api/v2/dags/{dag_id}/dagRuns/{dag_run_id}";

  function markTasks(suffix: "" | "/dry_run") {
    const body = { new_state: outcome, ...reach, ...noted };
    if (group_id) return send("patch", `${RUN}/taskGroupInstances/{group_id}${suffix}`, { ...run, group_id }, body);
    return send(
      "patch",
      `${RUN}/taskInstances/{task_id}${suffix}`,
      { ...run, task_id: task_id!, region_index: mapIndex },
      body,
    );
  }
  const markRun = () => send("patch", RUN, run, { state: outcome as "success" | "failed", ...noted });
  const [unfinished, setUnfinished] = useState<number>();
  const preview = usePreview({ reach, outcome }, async () => {
    if (!isRun) return (await markTasks("/dry_run")).task_instances;
    const page = await get(`${RUN}/taskInstances`, { ...run, state: UNFINISHED });
    setUnfinished(page.total_entries);
    return page.task_instances;
  });

  return (
    <FormDialog<unknown>
      title={`Mark ${nameOf(of)}`}
      submit={`Mark as ${outcome}`}
      done={`Marked as ${outcome}`}
      danger={outcome === "failed"}
      disabled={!isRun && !isReady(preview)}
      action={isRun ? markRun : () => markTasks("")}
      onClose={onClose}
    >
      <div>
        <Segmented<Outcome>
          label="New state"
          value={outcome}
          options={isRun ? OUTCOMES.slice(0, 2) : OUTCOMES}
          onChange={setOutcome}
        />
      </div>
      {isRun ? (
        <>
          <InstancePreview
            query={preview}
            runId={dag_run_id}
            verb="ended"
            total={unfinished}
            none="All have finished, and keep their states."
          />
          <small>
            Tasks that have begun are stopped and marked too, and the rest are skipped. Teardowns still run.
          </small>
        </>
      ) : (
        <>
          <ReachChoices reach={reach} onChange={setReach} />
          <InstancePreview query={preview} runId={dag_run_id} verb="marked" none="They are in that state already." />
          <small>Tasks that have failed downstream are cleared, so that they are decided anew.</small>
        </>
      )}
      <NoteField note={note} onChange={setNote} />
    </FormDialog>
  );
}
