/** Why a DAG, a run or a task is where it is, followed to the root. */
import { useGet } from "../../api/hooks";
import { Code, ErrorNote, Note } from "../../design";
import { Link } from "../../lib/router";
import type { Selection } from "../../shell/registry";
import { RUN, TASK } from "./queries";
import { selectionLink, useLinkTo } from "./selection";

export function Why({ of, state }: { of: Selection; state?: string }) {
  const linkTo = useLinkTo();
  const { dagId: dag_id, runId: dag_run_id, taskId: task_id, mapIndex: map_index } = of;
  const path = task_id ? (`${TASK}/why` as const) : dag_run_id ? (`${RUN}/why` as const) : "/api/v2/dags/{dag_id}/why";
  const params = { dag_id, dag_run_id, task_id, map_index };
  // A wait for a pool or an asset depends on other DAGs, and its words on the clock.
  const { data: answer, error } = useGet(path, params, { every: state === "failed" ? undefined : 10_000 });
  if (!answer) return <ErrorNote error={error} />;
  const failed = state === "failed" || state === "upstream_failed";
  return (
    <div className="why" role="group" aria-label="Why" tabIndex={0}>
      <Note tone={failed ? "bad" : answer.needs_action ? "warn" : "info"}>
        {answer.steps.map((step, n) => {
          const subject = {
            dagId: step.dag_id,
            runId: step.dag_run_id ?? undefined,
            taskId: step.task_id ?? undefined,
            mapIndex: step.map_index ?? undefined,
          };
          const [own, last] = [selectionLink(subject) === selectionLink(of), answer.steps[n + 1]];
          const goesOn =
            last?.dag_id === step.dag_id &&
            last.dag_run_id === step.dag_run_id &&
            last.task_id === step.task_id &&
            last.map_index === step.map_index;
          return (
            <p key={n}>
              {shortened(step.text, of)}{" "}
              {!own && !goesOn && (
                <Link to={linkTo(subject)}>
                  {step.task_id ? "Open the task" : step.dag_run_id ? "Open the run" : "Open the DAG"}
                </Link>
              )}
            </p>
          );
        })}
        {!failed &&
          answer.needs_action &&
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

/** The page names the DAG and the run already. */
function shortened(text: string, { dagId, runId }: Selection): string {
  const run = `${runId} of ${dagId}`;
  return text.replace(` in run ${run} `, " ").replace(`Run ${run} `, "The run ").replace(`DAG ${dagId} `, "The DAG ");
}
