/** The left of a DAG's page: the grid or the graph, which open and close groups together. */
import { ChevronLeft, ChevronRight, ChevronsDownUp, ChevronsUpDown, ListFilter } from "lucide-react";
import { type CSSProperties, lazy, useMemo, useRef, useState } from "react";
import { Boundary, Button, Loaded, SearchBox, Segmented, Select } from "../../design";
import { setSearch, useSearch } from "../../lib/router";
import { preference, useStore } from "../../lib/store";
import { sentence } from "../../lib/text";
import type { Selection } from "../../shell/registry";
import { Grid, naturalWidth } from "./Grid";
import { type Folding, keyOf, lineage } from "./tree";
import { DEFAULT_RUNS, type GridState } from "./useGrid";

const Graph = lazy(() => import("./Graph"));
const WIDTHS = { grid: preference<string>("gridWidth", ""), graph: preference<string>("graphWidth", "") };
// A DAG with more tasks begins with its groups closed.
const FEW_TASKS = 30;
const named = (any: string, values: string[]) => [
  ["", any] as const,
  ...values.map((value) => [value, sentence(value)] as const),
];
const FILTERS = {
  run_state: named("Any state", ["failed", "running", "queued", "success"]),
  run_type: named("Any type", ["scheduled", "manual", "backfill", "asset_triggered", "operator_triggered"]),
  limit: [10, DEFAULT_RUNS, 50, 100, 250, 500].map((n) => [n === DEFAULT_RUNS ? "" : String(n), `${n} runs`] as const),
};
const FILTER_NAMES = { run_state: "Run state", run_type: "Run type", limit: "Runs shown" };

export function Pane({ selection, tab, ...state }: { selection: Selection; tab: string } & GridState) {
  const { query, grid, tree, limit, show } = state;
  const search = useSearch();
  const view = search.get("view") === "graph" ? "graph" : "grid";
  const filtered = search.has("run_state") || search.has("run_type");
  const [filtering, setFiltering] = useState(filtered);
  const [text, setText] = useState("");
  const { folding, allOpen, setAll } = useFolding(selection, state);
  const chosenWidth = useStore(WIDTHS[view]);
  const width = chosenWidth ? `${chosenWidth}%` : view === "graph" ? "56%" : naturalWidth(tree, grid?.runs.length ?? 0);

  return (
    <section className="pane" aria-label="Tasks and runs" style={{ "--width": width } as CSSProperties}>
      <div className="toolbar row">
        <Segmented
          label="View"
          value={view}
          options={[
            ["grid", "Grid"],
            ["graph", "Graph"],
          ]}
          onChange={(to) => setSearch({ view: to === "grid" ? null : to })}
        />
        <SearchBox label="Find a task" value={text} onChange={setText} shortcut={!selection.taskId} />
        <span className="grow" />
        {!!grid?.groups.length && (
          <Button
            kind="quiet"
            icon={allOpen ? ChevronsDownUp : ChevronsUpDown}
            label={allOpen ? "Close all groups" : "Open all groups"}
            onClick={() => setAll(!allOpen)}
          />
        )}
        {view === "grid" && (
          <Button
            kind="quiet"
            icon={ListFilter}
            label="Filter runs"
            aria-pressed={filtering || filtered}
            onClick={() => setFiltering(!filtering)}
          />
        )}
        {view === "grid" && grid && (grid.has_older || grid.offset > 0) && (
          <span>
            <Button
              kind="quiet"
              icon={ChevronLeft}
              label="Older runs"
              disabled={!grid.has_older}
              onClick={() => show({ offset: grid.offset + limit })}
            />
            <Button
              kind="quiet"
              icon={ChevronRight}
              label="Newer runs"
              disabled={!grid.offset}
              onClick={() => show({ offset: Math.max(grid.offset - limit, 0) || null })}
            />
          </span>
        )}
      </div>
      {view === "grid" && filtering && (
        <div className="toolbar row">
          {(["run_state", "run_type", "limit"] as const).map((name) => (
            <Select
              key={name}
              label={FILTER_NAMES[name]}
              value={search.get(name) ?? ""}
              options={FILTERS[name]}
              onChange={(value) => show({ [name]: value })}
            />
          ))}
        </div>
      )}
      <Boundary key={view}>
        <Loaded query={query}>
          {(loaded) => {
            const View = view === "graph" ? Graph : Grid;
            return <View grid={loaded} tree={tree} selection={selection} tab={tab} folding={folding} search={text} />;
          }}
        </Loaded>
      </Boundary>
      <Divider onChange={WIDTHS[view].set} value={Number(chosenWidth) || 44} />
    </section>
  );
}

function useFolding(selection: Selection, { grid, tree }: GridState) {
  const [all, setAllOpen] = useState<boolean>();
  const [chosen, setChosen] = useState(new Map<string, boolean>());
  const allOpen = all ?? (grid?.tasks.length ?? 0) <= FEW_TASKS;

  const selected = tree.get(keyOf(selection) ?? "");
  const [revealed, setRevealed] = useState<string>();
  if (selected && selected.key !== revealed) {
    setRevealed(selected.key);
    if (selected.parent)
      setChosen(new Map([...chosen, ...lineage(selected.parent).map((group) => [group.key, true] as const)]));
  }

  const folding = useMemo((): Folding => {
    const isOpen: Folding["isOpen"] = (group) => chosen.get(group.key) ?? allOpen;
    return { isOpen, toggle: (group) => setChosen(new Map(chosen).set(group.key, !isOpen(group))) };
  }, [chosen, allOpen]);
  function setAll(open: boolean) {
    setAllOpen(open);
    setChosen(new Map());
  }
  return { folding, allOpen, setAll };
}

/** Sets its parent's width, in percent of the window's. A double click gives the choice back. */
function Divider({ value, onChange }: { value: number; onChange: (percent: string) => void }) {
  const ref = useRef<HTMLDivElement>(null);
  const moveTo = (x: number) => onChange(Math.min(Math.max((100 * x) / innerWidth, 10), 80).toFixed(2));
  return (
    <div
      ref={ref}
      className="divider minor"
      role="separator"
      aria-label="Width of the left side"
      aria-orientation="vertical"
      aria-valuenow={Math.round(value)}
      tabIndex={0}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={(event) => event.currentTarget.hasPointerCapture(event.pointerId) && moveTo(event.clientX)}
      onDoubleClick={() => onChange("")}
      onKeyDown={(event) => {
        const by = { ArrowLeft: -40, ArrowRight: 40 }[event.key];
        if (by) moveTo(ref.current!.getBoundingClientRect().x + by);
      }}
    />
  );
}
