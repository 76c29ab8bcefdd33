import "./history.css";
import { ChevronLeft, ChevronRight, Clock } from "lucide-react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Button, Card, Loaded, Note, StateCounts, StateIcon } from "../../design";
import { runLink } from "../../lib/links";
import { Link, setSearch, useSearch } from "../../lib/router";
import { classes, count, plural, sentence } from "../../lib/text";
import { formatTime, useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";

type Day = Schema["CalendarDay"];
const named = (date: string | number, options: Intl.DateTimeFormatOptions) =>
  new Date(date).toLocaleDateString("en-GB", { ...options, timeZone: "UTC" });
const total = (day: Day) => Object.values(day.counts).reduce((sum, n) => sum + n, 0);

export default function Calendar({ dagId }: Selection) {
  const [search, zone] = [useSearch(), useZone()];
  const given = /^\d{4}-\d\d/.exec(search.get("day") ?? "")?.[0] ?? formatTime(Date.now(), zone);
  const [year, month] = [Number(given.slice(0, 4)), Number(given.slice(5, 7))];
  const query = useGet(
    "/ui/dags/{dag_id}/calendar/{year}/{month_number}",
    { dag_id: dagId, year, month_number: month, timezone: zone },
    { keep: true },
  );
  const turn = (by: number) => setSearch({ day: new Date(Date.UTC(year, month - 1 + by)).toISOString().slice(0, 7) });
  return (
    <div className="pad stack">
      <div className="row">
        <Button icon={ChevronLeft} label="Previous month" onClick={() => turn(-1)} />
        <Button icon={ChevronRight} label="Next month" onClick={() => turn(1)} />
        <h2 className="grow">{named(Date.UTC(year, month - 1), { month: "long", year: "numeric" })}</h2>
        <span className="muted">{query.data?.timezone}</span>
        <Button onClick={() => setSearch({ day: null })}>Today</Button>
      </div>
      <Loaded query={query}>
        {({ days, notes, timezone }) => {
          const today = formatTime(Date.now(), timezone).slice(0, 10);
          const chosen = days.find((day) => day.date === (search.get("day") ?? today));
          return (
            <>
              <div className="month" role="group" aria-label="Days">
                {["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map((name) => (
                  <small key={name} aria-hidden>
                    {name}
                  </small>
                ))}
                {days.map((day) => (
                  <Cell key={day.date} day={day} zone={timezone} isToday={day.date === today} chosen={day === chosen} />
                ))}
              </div>
              {chosen && <Runs dagId={dagId} day={chosen} zone={timezone} />}
              {notes.map((note) => (
                <Note key={note}>{note}</Note>
              ))}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

function Cell({ day, zone, isToday, chosen }: { day: Day; zone: string; isToday: boolean; chosen: boolean }) {
  const { planned, ...states } = day.counts;
  const only = total(day) === 1 ? day.runs[0] : undefined;
  return (
    <button
      type="button"
      className={classes(day.closed && "closed")}
      style={{ gridColumn: new Date(day.date).getUTCDay() || 7 }}
      data-tone={states.failed ? "bad" : undefined}
      aria-current={isToday ? "date" : undefined}
      aria-pressed={chosen}
      title={day.text ? sentence(day.text) : undefined}
      onClick={() => setSearch({ day: day.date })}
    >
      <span className="row">
        <b>{Number(day.date.slice(8))}</b>
        {day.closed && <small className="minor">Closed</small>}
      </span>
      {only ? (
        <span className="row">
          <Mark state={only.state} />
          <span className="minor figure">{formatTime(only.at, zone).slice(11, 16)}</span>
        </span>
      ) : (
        <span className="row wrap">
          {Object.keys(states).length > 0 && <StateCounts counts={states} />}
          {planned && (
            <span className="row muted">
              <Mark state={null} />
              {count(planned)}
            </span>
          )}
        </span>
      )}
    </button>
  );
}

const Mark = ({ state }: { state: string | null }) =>
  state ? <StateIcon state={state} /> : <Clock className="muted" role="img" aria-label="Planned" />;

function Runs({ dagId, day, zone }: { dagId: string; day: Day; zone: string }) {
  return (
    <Card title={named(day.date, { weekday: "long", day: "numeric", month: "long" })}>
      <div className="stack tight">
        {day.text ? <p>{sentence(day.text)}.</p> : !day.runs.length && <p className="muted">No runs.</p>}
        <div className="day-runs row wrap">
          {day.runs.map(({ at, run_id, state }) => {
            const content = (
              <>
                <Mark state={state} />
                <time>{formatTime(at, zone).slice(11)}</time>
              </>
            );
            return run_id ? (
              <Link key={run_id} className="link row" title={run_id} to={runLink(dagId, run_id)}>
                {content}
              </Link>
            ) : (
              <span key={at} className="muted row">
                {content}
              </span>
            );
          })}
          {total(day) > day.runs.length && (
            <span className="muted">and {plural(total(day) - day.runs.length, "other")}</span>
          )}
        </div>
      </div>
    </Card>
  );
}
