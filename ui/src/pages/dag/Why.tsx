/** Why a DAG, a run or a task is where it is, followed to the root. */
import { useGet } from "../../api/hooks";
import { Code, ErrorNote, Note } from "../../design";
import { Link } from "../../lib/router";
import { formatTime, useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { RUN, TASK } from "./queries";
import { selectionLink, useLinkTo } from "./selection";

export function Why({ of }: { of: Selection }) {
  const [linkTo, zone] = [useLinkTo(), useZone()];
  const { dagId: dag_id, runId: dag_run_id, taskId: task_id, mapIndex: map_index } = of;
  const path = task_id ? (`${TASK}/why` as const) : dag_run_id ? (`${RUN}/why` as const) : "/api/v2/dags/{dag_id}/why";
  const params = { dag_id, dag_run_id, task_id, map_index };
  // A wait for a pool or an asset depends on other DAGs, and its words on the clock.
  const { data: answer, error } = useGet(path, params, { every: 10_000 });
  if (!answer) return <ErrorNote error={error} />;
  // A DAG's overview shows its next run and how its last one ended anyway.
  const ending = answer.steps.findIndex((step) => step.kind === "latest_run");
  const steps = answer.steps.filter(
    (step, n) =>
      dag_run_id || step.kind === "no_scheduler" || (step.kind !== "next_slot" && (ending < 0 || n < ending)),
  );
  if (!steps.length) return null;
  const stuck = answer.needs_action && steps.at(-1) === answer.steps.at(-1);
  return (
    <div className="why" role="group" aria-label="Why" tabIndex={0}>
      <Note tone={steps.at(-1)!.kind === "failed" ? "bad" : stuck ? "warn" : "info"}>
        {steps.map((step, n) => {
          const subject = {
            dagId: step.dag_id,
            runId: step.dag_run_id ?? undefined,
            taskId: step.task_id ?? undefined,
            mapIndex: step.map_index ?? undefined,
          };
          const [own, last] = [selectionLink(subject) === selectionLink(of), steps[n + 1]];
          const goesOn =
            last?.dag_id === step.dag_id &&
            last.dag_run_id === step.dag_run_id &&
            last.task_id === step.task_id &&
            last.map_index === step.map_index;
          return (
            <p key={n}>
              {shortened(step.text, of, zone)}{" "}
              {!own && !goesOn && (
                <Link to={linkTo(subject)}>
                  {step.task_id ? "Open the task" : step.dag_run_id ? "Open the run" : "Open the DAG"}
                </Link>
              )}
            </p>
          );
        })}
        {stuck &&
          steps.at(-1)!.kind !== "failed" &&
          answer.remedies.map((remedy) => (
            <details key={remedy.command}>
              <summary>To {remedy.effect}</summary>
              <Code value={remedy.command} />
            </details>
          ))}
      </Note>
    </div>
  );
}

/** The page names the DAG and the run already, and has a time zone of its own. */
function shortened(text: string, { dagId, runId }: Selection, zone: string): string {
  const run = `${runId} of ${dagId}`;
  return text
    .replace(` in run ${run} `, " ")
    .replace(`Run ${run} `, "The run ")
    .replace(`DAG ${dagId} `, "The DAG ")
    .replace(` of ${dagId} `, " ")
    .replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g, (whole, day: string, time: string) => {
      const at = Date.parse(`${day}T${time}Z`);
      return at ? formatTime(at, zone) : whole;
    });
}
