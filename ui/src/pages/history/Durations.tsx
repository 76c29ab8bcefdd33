import "./history.css";
import { Timer } from "lucide-react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Card, Duration, Empty, Loaded, Segmented, StateIcon, Table } from "../../design";
import { dagLink, runLink, taskLink } from "../../lib/links";
import { Link, setSearch, useSearch } from "../../lib/router";
import { count } from "../../lib/text";
import { formatDuration, formatTime, useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";

const LIMITS = [25, 50, 100].map((n) => [n, `${n} runs`] as const);
const MOST_TASKS = 50;
// Seconds between two lines of the axis.
const STEPS = [0.001, 0.01, 0.1, 1].flatMap((unit) => [unit, 2 * unit, 5 * unit]);
STEPS.push(10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 28800, 86400);

export default function Durations({ dagId, taskId }: Selection) {
  const limit = Number(useSearch().get("last")) || 50;
  const query = useGet("/ui/dags/{dag_id}/durations", { dag_id: dagId, task_id: taskId, limit }, { keep: true });
  const link = (runId: string) => (taskId ? taskLink(dagId, runId, taskId) : runLink(dagId, runId));
  return (
    <Loaded query={query}>
      {({ runs, tasks }) =>
        !runs.length ? (
          <Empty icon={Timer} title="Nothing has ended yet">
            Once runs have ended, this shows how long each waited and worked.
          </Empty>
        ) : (
          <div className="pad stack">
            <Card
              title={taskId ?? "Runs"}
              actions={
                <Segmented label="How many" value={limit} options={LIMITS} onChange={(last) => setSearch({ last })} />
              }
            >
              <Chart runs={runs} link={link} />
            </Card>
            {!taskId && tasks.length > 0 && <Tasks dagId={dagId} tasks={tasks} />}
          </div>
        )
      }
    </Loaded>
  );
}

function Chart({ runs, link }: { runs: Schema["Timing"][]; link: (runId: string) => string }) {
  const zone = useZone();
  const longest = Math.max(...runs.map((run) => run.waiting + run.work), 0.001);
  const step = STEPS.find((each) => each * 4 >= longest) ?? Math.ceil(longest / 4 / 86400) * 86400;
  const lines = Math.ceil(longest / step);
  const share = (seconds: number) => `${(100 * seconds) / (lines * step)}%`;
  const works = runs.flatMap((run) => (run.failed ? [] : [run.work])).sort((a, b) => a - b);
  const median = works.length ? (works[works.length >> 1]! + works[(works.length - 1) >> 1]!) / 2 : undefined;
  const when = (run: Schema["Timing"]) => formatTime(run.run_after, zone).slice(0, 16);
  return (
    <div className="trend stack tight">
      <div className="plot" role="group" aria-label="Durations, oldest first">
        {Array.from({ length: lines + 1 }, (_, n) => (
          <small key={n} className="rule" style={{ bottom: share(n * step) }} aria-hidden>
            <span>{n ? formatDuration(n * step) : 0}</span>
          </small>
        ))}
        {runs.map((run) => {
          const text = `${when(run)}: ${run.failed ? "failed after" : "took"} ${formatDuration(run.work)}, waited ${formatDuration(run.waiting)}`;
          return (
            <Link
              key={run.run_id}
              className="timing"
              to={link(run.run_id)}
              title={text}
              aria-label={text}
              data-tone={run.failed ? "bad" : undefined}
            >
              {run.failed && <StateIcon state="failed" quiet />}
              <i className="waited" style={{ height: share(run.waiting) }} />
              <i className="worked" style={{ height: share(run.work) }} />
            </Link>
          );
        })}
        {median !== undefined && <span className="rule median" style={{ bottom: share(median) }} />}
      </div>
      <small className="row wrap">
        <time className="grow">{when(runs[0]!)}</time>
        <i className="worked" /> Work <i className="waited" /> Waiting
        {median !== undefined && (
          <>
            <i className="median" /> Median {formatDuration(median)}
          </>
        )}
        <time className="grow">{when(runs.at(-1)!)}</time>
      </small>
    </div>
  );
}

function Tasks({ dagId, tasks }: { dagId: string; tasks: Schema["TaskTiming"][] }) {
  const slowest = tasks[0]!.mean || 1;
  return (
    <Card
      flush
      title={tasks.length > MOST_TASKS ? `The ${MOST_TASKS} slowest of ${count(tasks.length)} tasks` : "Tasks"}
    >
      <Table
        label="Durations of tasks"
        rows={tasks.slice(0, MOST_TASKS)}
        rowKey={(row) => row.task_id}
        columns={[
          {
            title: "Task",
            cell: (row) => (
              <Link className="link" to={`${dagLink(dagId)}/tasks/${encodeURIComponent(row.task_id)}/durations`}>
                {row.task_id}
              </Link>
            ),
          },
          { title: "Mean", kind: "end", cell: (row) => <Duration seconds={row.mean} /> },
          {
            title: "Against the slowest",
            kind: "main",
            minor: true,
            cell: (row) => <i className="worked meter" style={{ width: `${(100 * row.mean) / slowest}%` }} />,
          },
          { title: "Longest", kind: "end", cell: (row) => <Duration seconds={row.longest} /> },
          { title: "Successes", kind: "end", cell: (row) => count(row.count) },
        ]}
      />
    </Card>
  );
}
