/** When each instance waited and when it worked. Of one mapped task, it is also the list of its indexes. */
import "./gantt.css";
import { useMemo } from "react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Empty, Loaded, SearchBox, Select, StateIcon, stateName, STATES, VirtualList } from "../../design";
import { Link, setSearch, useSearch } from "../../lib/router";
import { count, instanceName, matcher } from "../../lib/text";
import { formatDuration, useNow } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { runParams, useLinkTo } from "../dag/selection";

type Bar = Schema["Bar"];
interface Lane {
  name: string;
  state: string;
  latest: Bar;
  tries: Bar[];
}

const ENDED = new Set(["success", "failed", "upstream_failed", "skipped", "removed", "up_for_retry"]);
const isOpen = (bar: Bar) => bar.is_latest && !!bar.state && !ENDED.has(bar.state);
const work = (bar: Bar, now: number) =>
  bar.start ? Math.max(((isOpen(bar) ? now : bar.end) ?? bar.start) - bar.start, 0) : 0;
const wait = (bar: Bar, now: number) =>
  bar.ready ? Math.max((bar.start ?? (isOpen(bar) ? now : bar.ready)) - bar.ready, 0) : 0;
const ORDERS: Record<string, (lane: Lane) => number> = {
  start: ({ tries: [first] }) => first!.ready ?? first!.start ?? Number.MAX_VALUE,
  index: (lane) => lane.latest.map_index,
  work: (lane) => -work(lane.latest, Date.now()),
  wait: (lane) => -wait(lane.latest, Date.now()),
};
const TICK_SECONDS = [
  0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200,
  86400,
];

export function Gantt(of: Selection) {
  const timeline = useGet("/ui/dags/{dag_id}/dagRuns/{dag_run_id}/timeline", { ...runParams(of), task_id: of.taskId });
  return <Loaded query={timeline}>{({ bars }) => <Chart of={of} bars={bars} />}</Loaded>;
}

function lanesOf(bars: Bar[], ofOneTask: boolean): Lane[] {
  return [...Map.groupBy(bars, (bar) => instanceName(bar.task_id, bar.map_index))].map(([whole, tries]) => {
    const latest = tries.find((bar) => bar.is_latest) ?? tries[0]!;
    const label = latest.label === String(latest.map_index) ? null : latest.label;
    const name = [ofOneTask && latest.map_index >= 0 ? String(latest.map_index) : whole, label]
      .filter(Boolean)
      .join(" · ");
    return { name, state: latest.state ?? "none", latest, tries: tries.sort((a, b) => a.try_number - b.try_number) };
  });
}

function Chart({ of, bars }: { of: Selection; bars: Bar[] }) {
  const [search, linkTo, mapped] = [useSearch(), useLinkTo(), !!of.taskId];
  const [text, state, order] = [
    search.get("search") ?? "",
    search.get("state") ?? "",
    search.get("sort") ?? (mapped ? "index" : "start"),
  ];
  const lanes = useMemo(() => lanesOf(bars, mapped), [bars, mapped]);
  const byState = useMemo(() => Map.groupBy(lanes, (lane) => lane.state), [lanes]);
  const shown = useMemo(() => {
    const [matches, key] = [matcher(text), ORDERS[order] ?? ORDERS.start!];
    return lanes
      .filter((lane) => (!state || lane.state === state) && matches(lane.name))
      .sort((a, b) => key(a) - key(b));
  }, [lanes, text, state, order]);
  const { first, last, open } = useMemo(() => {
    const times = bars
      .flatMap((bar) => (bar.start || isOpen(bar) ? [bar.ready, bar.start, bar.end] : []))
      .filter((time) => time != null);
    return {
      first: times.reduce((a, b) => Math.min(a, b), Infinity),
      last: times.reduce((a, b) => Math.max(a, b), 0),
      open: bars.some(isOpen),
    };
  }, [bars]);
  const now = Math.max(useNow(open), last);
  const span = Math.max((open ? now : last) - first, 1);
  const share = (milliseconds: number) => `${(100 * milliseconds) / span}%`;
  const tick = 1000 * (TICK_SECONDS.find((seconds) => seconds * 5000 > span) ?? Math.ceil(span / 4 / 864e5) * 86400);

  if (mapped && lanes.every((lane) => lane.latest.map_index < 0))
    return <Empty title="No map indexes">They appear once what the task maps over is known, if it is not empty.</Empty>;
  const states = STATES.filter((each) => byState.has(each) || each === state).map(
    (each) => [each, `${stateName(each)} (${count(byState.get(each)?.length ?? 0)})`] as const,
  );
  return (
    <>
      <div className="toolbar row wrap">
        <SearchBox
          label={mapped ? "Find an index" : "Search"}
          shortcut={mapped}
          value={text}
          onChange={(search) => setSearch({ search })}
        />
        <Select<string>
          label="State"
          value={state}
          options={[["", `All (${count(lanes.length)})`], ...states]}
          onChange={(state) => setSearch({ state })}
        />
        <Select
          label="Order"
          value={order}
          options={[
            ...(mapped ? [["index", "By index"] as const] : []),
            ["start", "By start"],
            ["work", "Longest work"],
            ["wait", "Longest wait"],
          ]}
          onChange={(sort) => setSearch({ sort })}
        />

        <small className="gantt-key row minor">
          <i className="waiting" /> Waiting <i data-state="success" /> Working
        </small>
      </div>
      {!shown.length && <Empty title={lanes.length ? "Nothing matches" : "This run has no tasks yet"} />}
      {shown.length > 0 && (
        <VirtualList
          key={`${text} ${state} ${order}`}
          label={mapped ? "Map indexes" : "Gantt chart"}
          total={shown.length}
          rowHeight={26}
          header={
            <div className="line gantt-row">
              <span>{mapped ? "Index" : "Task"}</span>
              <span className="gantt-axis">
                {Array.from({ length: Math.ceil((span * 0.92) / tick) }, (_, n) => (
                  <span key={n} style={{ left: share(n * tick) }}>
                    {n ? formatDuration((n * tick) / 1000) : 0}
                  </span>
                ))}
              </span>
              <span className="minor">Wait</span>
              <span>Work</span>
            </div>
          }
          row={(n) => {
            const { name, state, latest, tries } = shown[n]!;
            return (
              <Link
                to={linkTo({ ...of, taskId: latest.task_id, mapIndex: latest.map_index })}
                className="line gantt-row"
              >
                <span className="row">
                  <StateIcon state={state} />
                  <span className="clip" title={name}>
                    {name}
                  </span>
                </span>
                <span className="gantt-track" style={{ backgroundSize: share(tick) }}>
                  {tries.flatMap((bar, k) => {
                    const [waited, worked] = [wait(bar, now), work(bar, now)];
                    const title = `Try ${bar.try_number}, ${stateName(bar.state).toLowerCase()}: waited ${formatDuration(waited / 1000)}, worked ${formatDuration(worked / 1000)}`;
                    return [
                      waited > 0 && (
                        <i
                          key={`wait${k}`}
                          className="waiting"
                          title={title}
                          style={{ left: share(bar.ready! - first), width: share(waited) }}
                        />
                      ),
                      bar.start && (
                        <i
                          key={k}
                          data-state={bar.state ?? "none"}
                          title={title}
                          style={{ left: share(bar.start - first), width: share(worked) }}
                        />
                      ),
                    ];
                  })}
                </span>
                <small className="minor">{wait(latest, now) > 0 && formatDuration(wait(latest, now) / 1000)}</small>
                <small>{work(latest, now) > 0 && formatDuration(work(latest, now) / 1000)}</small>
              </Link>
            );
          }}
        />
      )}
    </>
  );
}
