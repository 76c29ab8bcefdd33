import { address, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge, Checkbox, Dash, Duration, Empty, Loaded, Segmented, Select, Time } from "../../design";
import { taskLink } from "../../lib/links";
import { Link, setSearch, useSearch } from "../../lib/router";
import { count, sentence } from "../../lib/text";
import { formatDuration, useZone } from "../../lib/time";
import { Bars, Meter } from "./charts";
import { DagPicker, pathLink, Place, Save, Section } from "./shared";

type Row = Schema["Row"];
type By = Schema["Report"]["by"];
const PATH = "/api/v2/insights/report";
const percent = (rate: number) => `${(rate * 100).toFixed(1)}%`;
const digits = (n: number) => n.toLocaleString("en", { maximumFractionDigits: n < 100 ? 1 : 0 });
const compact = (n: number) => n.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
const hours = (n: number) => `${digits(n)} h`;
const bytes = (n: number) =>
  compact(n)
    .replace("B", "G")
    .replace(/[KMGT]?$/, " $&B");

/** The figures of a row, by the names that the server sorts by. */
const FIGURES = {
  runs: ["Runs", count],
  failed_runs: ["Failed runs", count],
  failure_rate: ["Tasks failed", percent],
  retry_rate: ["Retried", percent],
  reruns: ["Reruns", count],
  missed_deadlines: ["Late", count],
  p50_seconds: ["p50", formatDuration],
  p95_seconds: ["p95", formatDuration],
  finish_p50: ["Finish p50", String],
  finish_p95: ["Finish p95", String],
  wait_hours: ["Waiting", hours],
  slot_hours: ["Working", hours],
  poking_hours: ["Poking", hours],
  rows: ["Rows", compact],
  bytes: ["Bytes", bytes],
  cost: ["Cost", digits],
} as const;
type Figure = keyof typeof FIGURES;
const ALL = Object.keys(FIGURES) as Figure[];
const HEADLINES = ALL.filter((name) => !/^p\d|finish_p95|bytes/.test(name));

function text(row: Row, name: Figure) {
  const value = row[name];
  return value == null ? null : (FIGURES[name][1] as (value: number | string) => string)(value);
}

function Value({ row, name }: { row: Row; name: Figure }) {
  const [now, before] = [text(row, name), row.before && text(row.before, name)];
  return (
    <span className="figure value">
      {now ?? <Dash />}
      {before && before !== now && <small className="muted">was {before}</small>}
    </span>
  );
}

export function Report() {
  const search = useSearch();
  const given = (name: string) => search.get(name) ?? "";
  const [from_date, to_date, dag] = [given("from"), given("to"), given("dag_id")];
  const params = {
    days: from_date ? undefined : Number(given("days") || 30),
    from_date,
    to_date,
    by: (given("by") || "dag") as By,
    sort: given("sort") || "failure_rate",
    compare: search.has("compare"),
    dag_id: dag ? [dag] : undefined,
    timezone: useZone(),
  };
  const query = useGet(PATH, params, { keep: true, topics: [] });
  const date = (name: string, label: string) => (
    <input
      type="date"
      aria-label={label}
      value={given(name)}
      onChange={(event) => setSearch({ [name]: event.target.value })}
    />
  );
  return (
    <>
      <div className="row wrap insight-tools">
        <Segmented
          label="Period"
          value={params.days ?? 0}
          options={[1, 7, 30, 90].map((days) => [days, days === 1 ? "24 hours" : `${days} days`] as const)}
          onChange={(days) => setSearch({ days, from: null })}
        />
        {date("from", "From")}
        {date("to", "To")}
        <DagPicker value={dag} onChange={(dag_id) => setSearch({ dag_id })} />
        <Checkbox
          label="Compare with the period before"
          checked={params.compare}
          onChange={(on) => setSearch({ compare: on ? 1 : null })}
        />
        <span className="grow" />
        <Save href={address(PATH, { ...params, format: "html" })}>HTML</Save>
      </div>
      <Loaded query={query}>
        {(report) => (
          <div className="stack" aria-busy={query.isPlaceholderData}>
            {report.totals.instances || report.totals.before?.instances ? (
              <Body
                report={report}
                sort={params.sort}
                csv={(section) => address(PATH, { ...params, format: "csv", section })}
              />
            ) : (
              <Empty title="No task ran in this period" />
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}

function Body({ report, sort, csv }: { report: Schema["Report"]; sort: string; csv: (section: string) => string }) {
  const { totals, days, findings } = report;
  const used = (names: Figure[], rows: Row[]) => names.filter((n) => rows.some((row) => row[n] || row.before?.[n]));
  const bars = (title: string, format: (n: number) => string, colours: Partial<Record<Figure, string>>) => {
    const series = (Object.entries(colours) as [Figure, string][]).map(([name, colour]) => ({
      name: FIGURES[name][0],
      colour,
      of: (row: Row) => Number(row[name]),
    }));
    return <Bars title={title} rows={days} series={series} format={format} />;
  };
  return (
    <>
      <dl className="insight-tiles">
        {used(HEADLINES, [totals]).map((name) => (
          <div key={name} className="card">
            <dt className="muted">{FIGURES[name][0]}</dt>
            <dd>
              <Value row={totals} name={name} />
            </dd>
          </div>
        ))}
      </dl>
      <div className="insight-charts">
        {bars("Stability", percent, { failure_rate: "red", retry_rate: "amber" })}
        {bars("Slot time", hours, { slot_hours: "blue", poking_hours: "teal", wait_hours: "violet" })}
        {bars("Throughput", compact, { rows: "green" })}
        {bars("Cost", digits, { cost: "orange" })}
      </div>
      <Section
        title="What to fix first"
        rows={findings}
        csv={csv("findings")}
        columns={[
          { title: "Rank", kind: "end", cell: (f) => f.rank, minor: true },
          {
            title: "Lost",
            cell: (f) => <Meter share={f.lost_hours / findings[0]!.lost_hours}>{hours(f.lost_hours)}</Meter>,
          },
          {
            title: "Kind",
            cell: (f) => <Badge tone={f.cause ? "bad" : "warn"}>{sentence(f.cause ?? f.kind)}</Badge>,
            minor: true,
          },
          {
            title: "Finding",
            kind: "main",
            cell: (f) => (
              <div className="finding">
                <b>
                  {f.dag_id && (f.task_id || f.kind === "deadline") ? (
                    <Place dag={f.dag_id} task={f.task_id} to={f.task_id ? undefined : pathLink(f.dag_id)} />
                  ) : (
                    f.subject
                  )}
                </b>
                <span>{f.evidence}</span>
                <span className="muted">
                  {f.remedy.split("`").map((part, n) => (n % 2 ? <code key={n}>{part}</code> : part))}
                </span>
              </div>
            ),
          },
        ]}
      />
      <Section
        key={report.by + sort}
        title="Figures"
        rows={report.rows}
        csv={csv("rows")}
        actions={
          <>
            <Segmented
              label="By"
              value={report.by}
              options={(["dag", "task", "owner", "tag"] as const).map((by) => [
                by,
                by === "dag" ? "DAG" : sentence(by),
              ])}
              onChange={(by) => setSearch({ by })}
            />
            <Select
              label="Sort by"
              value={sort}
              options={ALL.map((name) => [name, `Highest: ${FIGURES[name][0]}`])}
              onChange={(name) => setSearch({ sort: name })}
            />
          </>
        }
        columns={[
          { title: "Name", cell: (row) => (row.dag_id ? <Place dag={row.dag_id} task={row.task_id} /> : row.name) },
          ...used(ALL, report.rows).map((name) => ({
            title: FIGURES[name][0],
            kind: "end" as const,
            cell: (row: Row) => <Value row={row} name={name} />,
          })),
        ]}
      />
      <Section
        title="Failures by error"
        rows={report.failures}
        csv={csv("failures")}
        columns={[
          { title: "Tries", cell: (f) => <Meter share={f.tries / report.failures[0]!.tries}>{count(f.tries)}</Meter> },
          { title: "Cause", cell: (f) => <Badge>{sentence(f.cause)}</Badge> },
          { title: "Error", kind: "main", cell: (f) => <code title={f.example}>{f.error}</code> },
          { title: "For good", kind: "end", cell: (f) => count(f.final), minor: true },
          {
            title: "Last in",
            cell: (f) => <Place dag={f.dag_id} task={f.task_id} to={taskLink(f.dag_id, f.run_id, f.task_id)} />,
          },
          { title: "When", kind: "end", cell: (f) => <Time at={f.last_at} relative />, minor: true },
        ]}
      />
      <div className="insight-pairs">
        <Section
          title="Tasks that have become slower"
          rows={report.slower}
          csv={csv("slower")}
          columns={[
            { title: "Task", kind: "main", cell: (s) => <Place dag={s.dag_id} task={s.task_id} /> },
            { title: "Since", cell: (s) => s.since },
            { title: "Before", kind: "end", cell: (s) => <Duration seconds={s.before_seconds} /> },
            { title: "After", kind: "end", cell: (s) => <Duration seconds={s.after_seconds} /> },
          ]}
        />
        <Section
          title="Pools"
          rows={report.pools}
          csv={csv("pools")}
          columns={[
            { title: "Pool", kind: "main", cell: (p) => p.pool },
            { title: "Slots", kind: "end", cell: (p) => (p.slots === -1 ? "∞" : p.slots) },
            { title: "Mean wait", kind: "end", cell: (p) => <Duration seconds={p.mean_wait_seconds} /> },
            { title: "In all", kind: "end", cell: (p) => hours(p.wait_hours) },
          ]}
        />
        <Section
          title="Freshness of assets"
          rows={report.assets}
          csv={csv("assets")}
          columns={[
            {
              title: "Asset",
              kind: "main",
              cell: (a) => (
                <>
                  {a.dag_id ? <Link to={pathLink(a.dag_id)}>{a.name}</Link> : a.name}{" "}
                  {a.is_overdue && <Badge tone="bad">Overdue</Badge>}
                </>
              ),
            },
            { title: "Age", kind: "end", cell: (a) => <Duration seconds={a.age_seconds} /> },
            { title: "Usually", kind: "end", cell: (a) => <Duration seconds={a.usual_seconds} /> },
          ]}
        />
        <Section
          title="Parse times"
          rows={report.parsing}
          csv={csv("parsing")}
          columns={[
            { title: "File", kind: "main", cell: (p) => p.file },
            { title: "DAGs", kind: "end", cell: (p) => p.dag_ids.length },
            { title: "Time", kind: "end", cell: (p) => <Duration seconds={p.parse_seconds} /> },
          ]}
        />
      </div>
    </>
  );
}
