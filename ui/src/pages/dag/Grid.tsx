/** Tasks by runs. Only the rows and columns in view exist. */
import "./grid.css";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type KeyboardEvent, memo, useEffectEvent, useLayoutEffect, useMemo, useRef } from "react";
import type { Schema } from "../../api/client";
import { indexes, StateIcon, stateName, useRange } from "../../design";
import { Link, navigate } from "../../lib/router";
import { classes, count, matcher, sentence } from "../../lib/text";
import { formatDay, formatDuration, formatTime, useNow, useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { type LinkTo, useLinkTo } from "./selection";
import { countsIn, type Folding, keyOf, lineage, type Node, selects, stateIn, unfold } from "./tree";

const [ROW, COLUMN, HEAD, INDENT] = [24, 20, 84, 14];

export interface ViewProps {
  grid: Schema["Grid"];
  tree: Map<string, Node>;
  selection: Selection;
  tab: string;
  folding: Folding;
  search: string;
}

function namesWidth(tree: Map<string, Node>): number {
  let widest = 0;
  for (const node of tree.values()) widest = Math.max(widest, node.depth * INDENT + node.label.length * 7.2);
  return Math.round(Math.min(Math.max(widest + 56, 130), 260, innerWidth * 0.45));
}

/** In CSS: room for the names and for whole columns. */
export function naturalWidth(tree: Map<string, Node>, runs: number): string {
  const rest = namesWidth(tree) + 14;
  return `max(400px, ${rest}px + min(${runs * COLUMN + 10}px, round(down, 44vw - ${rest}px, ${COLUMN}px)))`;
}

export function Grid({ grid, tree, selection, tab, folding, search }: ViewProps) {
  const { dagId, runId } = selection;
  const linkTo = useLinkTo();
  const scroller = useRef<HTMLDivElement>(null);
  const names = useMemo(() => namesWidth(tree), [tree]);
  const rows = useMemo(() => {
    if (!search.trim()) return unfold(tree, folding.isOpen);
    const matches = matcher(search);
    const found = new Set([...tree.values()].filter((node) => matches(node.key, node.label)).flatMap(lineage));
    return unfold(tree, () => true).filter((node) => found.has(node));
  }, [tree, folding, search]);
  const [top, bottom] = useRange(scroller, rows.length, ROW);
  const [left, right] = useRange(scroller, grid.runs.length, COLUMN, "x");
  const row = rows.findIndex((node) => node.key === keyOf(selection));
  const column = grid.runs.findIndex((run) => run.run_id === runId);
  // From one task to the next, or one run to the next, the same tab stays open.
  const [taskTab, runTab] = runId && tab !== "required_actions" ? (selection.taskId ? [tab, ""] : ["", tab]) : ["", ""];

  const reveal = useEffectEvent(() => {
    const element = scroller.current!;
    const into = (offset: number, place: number, size: number, room: number) => {
      const at = place * size;
      if (at < offset - size || at > offset + room) return at - room / 2;
      return Math.min(Math.max(offset, at + size + 8 - room), at);
    };
    if (row >= 0) element.scrollTop = into(element.scrollTop, row, ROW, element.clientHeight - HEAD);
    element.scrollLeft =
      column < 0 ? element.scrollWidth : into(element.scrollLeft, column, COLUMN, element.clientWidth - names);
  });
  // A new run moves the view only while no run is selected.
  const place = [keyOf(selection), row < 0, column < 0 ? [grid.runs.length, grid.runs.at(-1)?.run_id] : runId].join();
  useLayoutEffect(() => reveal(), [place]);

  function move(event: KeyboardEvent) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (event.key === "Enter" && event.target === scroller.current && rows[row]?.group) folding.toggle(rows[row]);
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    scroller.current!.focus();
    const node = rows[Math.min(row + step[0]!, rows.length - 1)];
    const run =
      column < 0 ? grid.runs.at(-1) : grid.runs[Math.min(Math.max(column + step[1]!, 0), grid.runs.length - 1)];
    navigate(linkTo({ dagId, runId: run?.run_id, ...(node && selects(node)) }, node ? node.task && taskTab : runTab), {
      replace: true,
    });
  }

  const size = {
    "--names": `${names}px`,
    width: names + grid.runs.length * COLUMN + 12,
    height: HEAD + rows.length * ROW + 8,
  };
  return (
    <div ref={scroller} className="grid" role="group" aria-label="Grid of tasks by runs" tabIndex={0} onKeyDown={move}>
      <div style={size}>
        <Head
          runs={grid.runs}
          left={left}
          right={right}
          current={column}
          link={(run) => linkTo({ dagId, runId: run.run_id }, runTab)}
        />
        {column >= 0 && <div className="grid-column" style={{ left: names + column * COLUMN }} />}
        {/* Neither names nor cells are positioned one by one, which would make a layer of each. */}
        <div className="grid-names" style={{ paddingTop: top * ROW }}>
          {indexes(top, bottom).map((n) => (
            <Name key={rows[n]!.key} node={rows[n]!} selected={n === row} {...{ dagId, linkTo, folding }} />
          ))}
        </div>
        {indexes(top, bottom).map((n) => (
          <Row
            key={rows[n]!.key}
            node={rows[n]!}
            place={n}
            selected={n === row}
            column={n === row ? column : -1}
            {...{ grid, left, right, dagId, linkTo, taskTab }}
          />
        ))}
      </div>
      {!rows.length && <p className="pad muted">{search ? "No task matches." : "This DAG has no tasks."}</p>}
    </div>
  );
}

interface HeadProps {
  runs: Schema["GridRun"][];
  left: number;
  right: number;
  current: number;
  link: (run: Schema["GridRun"]) => string;
}

function Head({ runs, left, right, current, link }: HeadProps) {
  const zone = useZone();
  const now = useNow(runs.some((run) => run.state === "running"));
  const seconds = runs.map((run) =>
    run.start_date
      ? Math.max((run.end_date ? Date.parse(run.end_date) : now) - Date.parse(run.start_date), 0) / 1000
      : 0,
  );
  const longest = Math.max(...seconds, 0.001);
  const oneDay = runs.length > 0 && Date.parse(runs.at(-1)!.run_after) - Date.parse(runs[0]!.run_after) < 864e5;
  return (
    <div className="grid-head">
      <small className="grid-corner">
        {runs.length ? <span className="figure">{formatDuration(longest)}</span> : "No runs"}
      </small>
      {indexes(left, right).map((n) => {
        const run = runs[n]!;
        const at = formatTime(run.run_after, zone);
        const name = `${sentence(run.run_type)} run of ${at}: ${stateName(run.state)}, ${formatDuration(seconds[n]!)}${run.has_note ? ", with a note" : ""}`;
        return (
          <Link
            key={run.run_id}
            to={link(run)}
            className="grid-run"
            data-state={run.state}
            aria-current={n === current || undefined}
            title={name}
            aria-label={name}
            tabIndex={-1}
            style={{ left: `calc(var(--names) + ${n * COLUMN}px)` }}
          >
            {(runs.length - n) % 4 === Math.min(runs.length, 2) && (
              <small aria-hidden>{oneDay ? at.slice(11, 16) : formatDay(run.run_after, zone)}</small>
            )}
            <i
              className={classes(run.run_type !== "scheduled" && "unscheduled")}
              style={{ height: 2 + (38 * seconds[n]!) / longest }}
            />
            <StateIcon state={run.state} quiet />
          </Link>
        );
      })}
    </div>
  );
}

interface NameProps {
  node: Node;
  selected: boolean;
  dagId: string;
  linkTo: LinkTo;
  folding: Folding;
}

const Name = memo(function Name({ node, selected, dagId, linkTo, folding }: NameProps) {
  const open = node.group && folding.isOpen(node);
  return (
    <div className={classes("grid-name", selected && "selected")} style={{ paddingLeft: 8 + node.depth * INDENT }}>
      {node.group ? (
        <button
          aria-expanded={open}
          aria-label={`Group ${node.label}`}
          tabIndex={-1}
          onClick={() => folding.toggle(node)}
        >
          {open ? <ChevronDown /> : <ChevronRight />}
          <strong className="clip">{node.label}</strong>
          {!open && <small>{count(node.members.length)}</small>}
        </button>
      ) : (
        <Link to={linkTo({ dagId, taskId: node.key })} className="clip" title={node.key} tabIndex={-1}>
          {node.label}
        </Link>
      )}
      {(node.task ?? node.group)!.is_mapped && <small title="Mapped">[ ]</small>}
    </div>
  );
});

interface RowProps extends Omit<NameProps, "folding"> {
  grid: Schema["Grid"];
  place: number;
  left: number;
  right: number;
  /** The selected cell's, if it is in this row. */
  column: number;
  taskTab: string;
}

const Row = memo(function Row({ place, left, right, selected, column, ...shared }: RowProps) {
  const style = { top: HEAD + place * ROW, paddingLeft: `calc(var(--names) + ${left * COLUMN}px)` };
  return (
    <div className={classes("grid-row", selected && "selected")} style={style}>
      {indexes(left, right).map((n) => (
        <Cell key={n} n={n} current={n === column} {...shared} />
      ))}
    </div>
  );
});

type CellProps = Pick<RowProps, "grid" | "node" | "dagId" | "linkTo" | "taskTab"> & { n: number; current: boolean };

const Cell = memo(function Cell({ grid, node, n, current, dagId, linkTo, taskTab }: CellProps) {
  const run = grid.runs[n]!;
  const state = stateIn(grid, run, node);
  if (!state) return <span />;
  const many = !node.task || node.task.is_mapped;
  const told = many
    ? Object.entries(countsIn(grid, run, node.members))
        .map(([each, total]) => `${count(total!)} ${stateName(each).toLowerCase()}`)
        .join(", ")
    : stateName(state);
  const name = `${node.task?.id ?? node.label}: ${told}\n${run.run_id}`;
  return (
    <Link
      to={linkTo({ dagId, runId: run.run_id, ...selects(node) }, node.task && taskTab)}
      className="grid-cell"
      aria-current={current || undefined}
      title={name}
      aria-label={name}
      tabIndex={-1}
    >
      <StateIcon state={state} quiet />
    </Link>
  );
});
