import { ExternalLink } from "lucide-react";
import { NoteEditor } from "../../actions/NoteEditor";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Code, Facts, Loaded, Time } from "../../design";
import { Markdown } from "../../design/Markdown";
import { safeHref } from "../../lib/links";
import { formatDuration } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { TASK, useInstance } from "../dag/queries";
import { instanceParams } from "../dag/selection";

const DEFINITION = "/api/v2/dags/{dag_id}/tasks/{task_id}";

export function Details(of: Selection) {
  const [params, query] = [instanceParams(of), useInstance(of)];
  const version_number = query.data?.dag_version?.version_number;
  const defined = !!query.data && query.data.state !== "removed";
  const task = useGet(
    DEFINITION,
    { dag_id: of.dagId, task_id: of.taskId!, version_number },
    { enabled: defined, topics: [] },
  ).data;
  const links = Object.entries(
    useGet(`${TASK}/links`, params, { enabled: !!task?.extra_links.length }).data?.extra_links ?? {},
  );
  return (
    <Loaded query={query}>
      {(instance) => {
        const rendered = Object.entries((instance.rendered_fields ?? {}) as Record<string, unknown>);
        return (
          <div className="pad stack">
            {links.length > 0 && (
              <div className="row wrap">
                {links.map(
                  ([name, href]) =>
                    safeHref(href) && (
                      <a key={name} className="button" href={safeHref(href)} target="_blank" rel="noreferrer">
                        <ExternalLink />
                        {name}
                      </a>
                    ),
                )}
              </div>
            )}
            {rendered.length > 0 && (
              <>
                <h3>Rendered fields</h3>
                <Facts facts={Object.fromEntries(rendered.map(([name, value]) => [name, <Value value={value} />]))} />
              </>
            )}
            <h3>This try</h3>
            <Facts
              facts={{
                Scheduled: instance.scheduled_when && <Time at={instance.scheduled_when} />,
                Started: instance.start_date && <Time at={instance.start_date} />,
                Ended: instance.end_date && <Time at={instance.end_date} />,
                "Next try": instance.retry_at && <Time at={instance.retry_at} />,
                Host: instance.hostname,
                Process: instance.pid,
                Executor: instance.executor,
                "DAG version": version_number,
              }}
            />
            <NoteEditor
              dagId={of.dagId}
              note={instance.note}
              save={(note) => send("patch", `${TASK}/{map_index}`, params, { note })}
            />
            {task && <TaskFacts task={task} />}
          </div>
        );
      }}
    </Loaded>
  );
}

/** A short one needs no box. */
export function Value({ value }: { value: unknown }) {
  const text = JSON.stringify(value) ?? "null";
  return text.length > 40 || text.includes("\\n") ? (
    <Code value={value} />
  ) : (
    <code>{typeof value === "string" && value ? value : text}</code>
  );
}

export function Definition({ dagId, taskId }: Selection) {
  const task = useGet(DEFINITION, { dag_id: dagId, task_id: taskId! }, { topics: ["definitions"] });
  return (
    <Loaded query={task}>
      {(loaded) => (
        <div className="pad stack">
          <TaskFacts task={loaded} />
        </div>
      )}
    </Loaded>
  );
}

function TaskFacts({ task }: { task: Schema["Task"] }) {
  const span = (delta: typeof task.retry_delay) =>
    delta && formatDuration(delta.days * 86400 + delta.seconds + delta.microseconds / 1e6);
  return (
    <>
      <h3>Definition</h3>
      <Facts
        facts={{
          Operator: task.operator_name,
          Owner: task.owner,
          "Trigger rule": task.trigger_rule,
          Retries: task.retries ? `${task.retries}, after ${span(task.retry_delay) ?? "no delay"}` : "None",
          Timeout: span(task.execution_timeout),
          "Depends on past": task.depends_on_past && "Yes",
          Pool: task.pool_slots === 1 ? task.pool : `${task.pool}, ${task.pool_slots} slots`,
          Queue: task.queue,
          Priority: task.priority_weight,
        }}
      />
      {task.doc_md && <h3>Docs</h3>}
      {task.doc_md && <Markdown text={task.doc_md} />}
    </>
  );
}
