import { address, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge, Card, Dash, Duration, Empty, Loaded, Note, Time } from "../../design";
import { runLink, taskLink } from "../../lib/links";
import { setSearch, useSearch } from "../../lib/router";
import { instanceName } from "../../lib/text";
import { formatDuration, formatTime, useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { Key } from "./charts";
import { DagPicker, Place, Save, Section } from "./shared";

type Found = Schema["CriticalPath"];
const PATH = "/api/v2/insights/criticalPath";
const KINDS: Record<Schema["Step"]["kind"], [name: string, colour: string]> = {
  work: ["Work", "blue"],
  sensor_slack: ["Sensor slack", "teal"],
  outside: ["Outside wait", "green"],
  retry: ["Retries", "amber"],
  rerun: ["Until rerun", "red"],
  pool: ["Pool wait", "violet"],
  schedule: ["Schedule wait", "orange"],
  other: ["Other", "muted"],
};

export function CriticalPath() {
  const search = useSearch();
  const goal = Object.fromEntries(
    ["dag_id", "task_id", "dag_run_id", "asset", "on"].map((n) => [n, search.get(n) ?? ""]),
  );
  return (
    <>
      <div className="row wrap insight-tools">
        <DagPicker
          value={goal.dag_id!}
          onChange={(dag_id) => setSearch({ dag_id, task_id: null, dag_run_id: null, asset: null, on: null })}
        />
        <input
          type="date"
          aria-label="Finished on"
          disabled={!goal.dag_id && !goal.asset}
          value={goal.on}
          onChange={(event) => setSearch({ on: event.target.value, dag_run_id: null })}
        />
      </div>
      <Path goal={goal} />
    </>
  );
}

export function PathTab({ dagId, runId, taskId }: Selection) {
  return (
    <div className="pad stack">
      <Path goal={{ dag_id: dagId, dag_run_id: runId, task_id: taskId }} />
    </div>
  );
}

function Path({ goal }: { goal: Record<string, string | undefined> }) {
  const params = { ...goal, timezone: useZone() };
  // The runs of a whole installation change all the time, so those in flight are read by the clock.
  const query = useGet(PATH, params, goal.dag_id ? {} : { topics: [], every: goal.asset ? undefined : 30_000 });
  const csv = (section: string) => address(PATH, { ...params, format: "csv", section });
  return (
    <Loaded query={query}>
      {(found) => (
        <>
          {found.notes.map((note) => (
            <Note key={note}>{note}</Note>
          ))}
          {found.start && found.finish && (
            <Chain found={found} start={found.start} finish={found.finish} csv={csv("steps")} />
          )}
          {!found.finish && !found.in_flight.length && (
            <Empty title="No run is in flight">Choose a DAG to see what decided when its last run finished.</Empty>
          )}
          <Section
            title="In flight"
            rows={found.in_flight}
            csv={csv("in_flight")}
            columns={[
              { title: "Run", cell: (o) => <Place dag={o.dag_id} to={runLink(o.dag_id, o.run_id)} /> },
              { title: "Expected finish", cell: (o) => <Time at={o.expected_finish} /> },
              { title: "9 in 10 by", cell: (o) => <Time at={o.latest_finish} />, minor: true },
              { title: "Deadline", cell: (o) => <Time at={o.deadline} /> },
              {
                title: "Risk",
                cell: ({ miss_rate: rate }) =>
                  rate == null ? (
                    <Dash />
                  ) : (
                    <Badge tone={rate > 0.5 ? "bad" : rate ? "warn" : "good"}>{Math.round(rate * 100)}%</Badge>
                  ),
              },
              { title: "Decided by", kind: "main", cell: (o) => o.remaining.join(" → "), minor: true },
            ]}
          />
          <Section
            title="Slack of everything else that it waited for"
            rows={found.slack}
            csv={csv("slack")}
            columns={[
              { title: "Task", kind: "main", cell: placeOf },
              { title: "Ended", cell: (s) => <Time at={s.end} />, minor: true },
              { title: "Took", kind: "end", cell: (s) => <Duration seconds={s.seconds} /> },
              {
                title: "Slack",
                kind: "end",
                cell: (s) => (s.slack_seconds < 0.001 ? "None" : <Duration seconds={s.slack_seconds} />),
              },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}

function placeOf({ dag_id, run_id, task_id, map_index }: Schema["Step"] | Schema["Slack"]) {
  const to = task_id ? taskLink(dag_id, run_id, task_id, map_index) : runLink(dag_id, run_id);
  return <Place dag={dag_id} task={task_id && instanceName(task_id, map_index)} to={to} />;
}

function Chain({ found, start, finish, csv }: { found: Found; start: string; finish: string; csv: string }) {
  const zone = useZone();
  const whole = (Date.parse(finish) - Date.parse(start)) / 1000;
  const share = (seconds: number) => `${(100 * seconds) / (whole || 1)}%`;
  const clock = (at: string) => formatTime(at, zone).slice(11, whole > 1800 ? 16 : 19);
  const title = `Finished at ${formatTime(finish, zone)}, after ${formatDuration(whole)}`;
  return (
    <Card title={title} actions={<Save href={csv} />} className="insight chain">
      <svg className="parts" role="img" aria-label="Where the time went">
        {found.parts.map((part, n) => (
          <rect
            key={part.kind}
            x={share(found.parts.slice(0, n).reduce((sum, each) => sum + each.seconds, 0))}
            width={share(part.seconds)}
            height="100%"
            fill={`var(--${KINDS[part.kind][1]})`}
          />
        ))}
      </svg>
      <div className="row wrap legend">
        {found.parts.map((part) => (
          <span key={part.kind} className="figure">
            <Key colour={KINDS[part.kind][1]} /> {KINDS[part.kind][0]} <b>{formatDuration(part.seconds)}</b>
          </span>
        ))}
      </div>
      <div className="step muted">
        <span>Start</span>
        <span>Step</span>
        <span className="row">
          <span className="grow">{clock(start)}</span>
          {clock(finish)}
        </span>
        <span>Took</span>
        <span title="How much earlier the finish would be if this step took no time">Gain</span>
      </div>
      {found.steps.map((step, n) => (
        <div key={n} className="step">
          <span className="figure muted">{clock(step.start)}</span>
          <span>
            {placeOf(step)}
            {step.kind !== "work" && (
              <small className="muted clip" title={step.detail}>
                {KINDS[step.kind][0]}: {step.detail}
              </small>
            )}
          </span>
          <svg aria-hidden>
            <rect
              x={share((Date.parse(step.start) - Date.parse(start)) / 1000)}
              width={share(Math.max(step.seconds, whole / 400))}
              height="100%"
              rx={2}
              fill={`var(--${KINDS[step.kind][1]})`}
            />
          </svg>
          <Duration seconds={step.seconds} />
          <Duration seconds={step.gain_seconds || null} />
        </div>
      ))}
    </Card>
  );
}
