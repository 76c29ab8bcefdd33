/** What needs a person now, each with a link to where it can be mended. */
import "./home.css";
import { CircleAlert, CircleCheck, Clock, TriangleAlert, Workflow } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge, Card, Code, Empty, Loaded, Note, Page, StateIcon, Time, type Tone } from "../../design";
import { dagLink, runLink, taskLink } from "../../lib/links";
import { Link } from "../../lib/router";
import { count, plural, sentence } from "../../lib/text";

type Overview = Schema["Home"];
const FIRST_SHOWN = 8;

export function Home() {
  // Lateness and health change with the clock, which raises no event.
  const home = useGet("/ui/home", {}, { every: 15_000 });
  return (
    <Page
      title="Home"
      subtitle={home.data && `${plural(home.data.totals.dags, "DAG")}, ${count(home.data.totals.paused)} paused`}
    >
      <Loaded query={home}>
        {(overview) => (
          <>
            {overview.health.some((part) => !part.healthy) && (
              <Note tone="bad">
                <strong>
                  Not responding:{" "}
                  {overview.health.flatMap((part) => (part.healthy ? [] : partName(part.name))).join(", ")}.
                </strong>{" "}
                Runs and changes to files may be held up. See the server's log.
              </Note>
            )}
            <Tiles totals={overview.totals} />
            <div className="home">
              <Troubles {...overview} />
              <Outlook {...overview} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

const partName = (name: string) => sentence(name).replace("Dag", "DAG");

function Tiles({ totals }: Pick<Overview, "totals">) {
  const tiles: [label: string, value: number, tone?: Tone, to?: string][] = [
    ["Failed", totals.failed, "bad"],
    ["Late", totals.late, "warn"],
    ["To answer", totals.questions, "warn"],
    ["Broken files", totals.broken, "bad"],
    ["Running", totals.running, "info", "/dags?state=running"],
    ["Queued", totals.queued, undefined, "/dags?state=running"],
  ];
  return (
    <div className="tiles">
      {tiles.map(([label, value, tone, to]) => {
        const props = { className: "card", "data-tone": value ? tone : undefined };
        const body = (
          <>
            <span className="muted clip">{label}</span>
            <strong className="figure">{count(value)}</strong>
          </>
        );
        return to ? (
          <Link key={label} to={to} {...props}>
            {body}
          </Link>
        ) : (
          <div key={label} {...props}>
            {body}
          </div>
        );
      })}
    </div>
  );
}

function Section({ title, total, children }: { title: string; total?: number; children: ReactNode[] }) {
  const [all, setAll] = useState(false);
  if (!children.length) return null;
  const hidden = all ? 0 : children.length - FIRST_SHOWN;
  return (
    <Card
      flush
      title={
        <>
          {title} {total && <Badge>{count(total)}</Badge>}
        </>
      }
    >
      {all ? children : children.slice(0, FIRST_SHOWN)}
      {hidden > 0 ? (
        <button className="more" onClick={() => setAll(true)}>
          Show {hidden} more
        </button>
      ) : (
        total &&
        total > children.length && (
          <p className="more">
            These are the first {children.length}. The <Link to="/dags">DAG list</Link> has all.
          </p>
        )
      )}
    </Card>
  );
}

function Item({ to, icon, at, children }: { to: string; icon?: ReactNode; at?: string | null; children: ReactNode }) {
  return (
    <Link to={to} className="item">
      {icon}
      <div className="grow">{children}</div>
      {at && (
        <small>
          <Time at={at} relative />
        </small>
      )}
    </Link>
  );
}

function Troubles({ failed, late, questions, broken, warnings, totals }: Overview) {
  const calm = !(failed.length + late.length + questions.length + broken.length + warnings.length);
  return (
    <div className="stack">
      {calm && (
        <Card>
          {totals.dags ? (
            <Empty icon={CircleCheck} title="Nothing needs you">
              No run has failed or is late, no task waits for a person, and every file loads.
            </Empty>
          ) : (
            <Empty icon={Workflow} title="No DAGs yet">
              Save a Python file or a YAML spec in the DAGs folder, and it appears here.
            </Empty>
          )}
        </Card>
      )}
      <Section title="Failed" total={totals.failed}>
        {failed.map(({ dag_id, run_id, task, ...run }) => (
          <Item
            key={`${dag_id}/${run_id}`}
            to={task ? taskLink(dag_id, run_id, task.task_id, task.map_index) : runLink(dag_id, run_id)}
            icon={<StateIcon state="failed" />}
            at={run.end_date}
          >
            <span className="clamp">
              <strong>{run.dag_display_name}</strong>
              {task && (
                <>
                  {" "}
                  <span className="muted">›</span> {task.task_id}
                  {task.map_index >= 0 && `[${task.map_index}]`}
                </>
              )}{" "}
              {run.failed_tasks > 1 && <Badge>and {count(run.failed_tasks - 1)} more</Badge>}{" "}
              {!run.end_date ? (
                <Badge tone="info">still running</Badge>
              ) : (
                !run.is_latest && <Badge tone="good">a later run succeeded</Badge>
              )}
            </span>
            <span className="mono muted clamp">{task?.reason ?? run.reason}</span>
          </Item>
        ))}
      </Section>
      <Section title="Waiting for a person" total={totals.questions}>
        {questions.map((asked) => {
          const to = `${taskLink(asked.dag_id, asked.run_id, asked.task_id, asked.map_index)}/required_actions`;
          return (
            <Item key={to} to={to} icon={<StateIcon state="awaiting_input" />} at={asked.asked_at}>
              <strong className="clamp">{asked.subject}</strong>
              <span className="muted clip">
                {asked.dag_id} › {asked.task_id}
              </span>
            </Item>
          );
        })}
      </Section>
      <Section title="Late" total={totals.late}>
        {late.map(({ dag_id, run_id, ...each }, n) => (
          <Item
            key={n}
            to={run_id ? runLink(dag_id, run_id) : dagLink(dag_id)}
            icon={<Clock className="toned" data-tone="warn" />}
            at={each.since}
          >
            <strong className="clip">{each.dag_display_name}</strong>
            <span className="muted clamp">{each.text}</span>
          </Item>
        ))}
      </Section>
      <Section title="Broken files" total={totals.broken}>
        {broken.map((file) => (
          <details key={file.filename} className="item" open={broken.length <= 2}>
            <summary>
              <span className="row">
                <strong className="clip grow">{file.filename}</strong>
                <small>
                  <Time at={file.timestamp} relative />
                </small>
              </span>
            </summary>
            <Code value={file.stack_trace.trim()} />
          </details>
        ))}
      </Section>
      <Section title="Warnings">
        {warnings.map((warning, n) => (
          <Item key={n} to={dagLink(warning.dag_id)} icon={<TriangleAlert className="toned" data-tone="warn" />}>
            <strong className="clip">{warning.dag_id}</strong>
            <span className="muted clamp">{warning.text}</span>
          </Item>
        ))}
      </Section>
    </div>
  );
}

function Outlook({ upcoming, health }: Overview) {
  return (
    <div className="stack">
      <Section title="Runs next">
        {upcoming.map((next) => (
          <Item key={next.dag_id} to={dagLink(next.dag_id)} at={next.run_after}>
            <span className="clip">{next.dag_display_name}</span>
          </Item>
        ))}
      </Section>
      <Section title="Health">
        {health.map((part) => (
          <div key={part.name} className="item" data-tone={part.healthy ? "good" : "bad"}>
            {part.healthy ? <CircleCheck className="toned" /> : <CircleAlert className="toned" />}
            <span className="grow">{partName(part.name)}</span>
            <small>
              {part.healthy ? (
                "Healthy"
              ) : part.heartbeat ? (
                <>
                  Last heard <Time at={part.heartbeat} relative />
                </>
              ) : (
                "Down"
              )}
            </small>
          </div>
        ))}
      </Section>
    </div>
  );
}
