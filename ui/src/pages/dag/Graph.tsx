/** The graph of the selected run's version, with its states. With no run selected, those of the newest. */
import { ArrowDown, ArrowRight, ChevronDown, ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Button, Loaded, Select, StateCounts, StateIcon, stateName } from "../../design";
import { Flow, type FlowEdge, type FlowNode } from "../../design/Flow";
import { Link, navigate } from "../../lib/router";
import { count, matcher, plural } from "../../lib/text";
import { formatTime, useZone } from "../../lib/time";
import type { ViewProps } from "./Grid";
import { useLinkTo } from "./selection";
import { buildTree, countsIn, keyOf, lineage, type Node, selects, stateIn, unfold } from "./tree";

export default function Graph(props: ViewProps) {
  const { dagId, runId } = props.selection;
  const structure = useGet("/ui/dags/{dag_id}/structure", { dag_id: dagId, dag_run_id: runId }, { keep: true });
  return <Loaded query={structure}>{(loaded) => <Drawn {...props} structure={loaded} />}</Loaded>;
}

/** An edge that ends within a closed group ends at the group. */
function edgesOf({ tasks, labels }: Schema["Structure"], tree: Map<string, Node>, shown: Set<Node>): FlowEdge[] {
  const stand = (taskId: string) => lineage(tree.get(taskId)).find((node) => shown.has(node))?.key;
  const texts = new Map(labels.map(([from, to, text]) => [`${from} ${to}`, text]));
  const edges = new Map<string, FlowEdge>();
  for (const task of tasks)
    for (const upstream of task.upstream) {
      const [from, to] = [stand(upstream), stand(task.id)];
      const kind = task.role === "teardown" && tree.get(upstream)?.task?.role === "setup" ? "dashed" : undefined;
      if (from && to && from !== to)
        edges.set(`${from} ${to}`, { from, to, kind, label: texts.get(`${upstream} ${task.id}`) });
    }
  return [...edges.values()];
}

/** Left to right, unless the graph is so long and thin that it fits much better standing. */
function bestDirection({ tasks }: Schema["Structure"]): "LR" | "TB" {
  const ranks = new Map<string, number>();
  for (const { id, upstream } of tasks)
    ranks.set(
      id,
      upstream.reduce((most, each) => Math.max(most, (ranks.get(each) ?? 0) + 1), 0),
    );
  const sizes = [...Map.groupBy(ranks.values(), (rank) => rank).values()].map((rank) => rank.length);
  return sizes.length > 4 && sizes.length > Math.max(...sizes) ? "TB" : "LR";
}

function Drawn({
  structure,
  grid,
  tree: gridTree,
  selection,
  folding,
  search,
}: ViewProps & { structure: Schema["Structure"] }) {
  const { dagId, runId } = selection;
  const [linkTo, zone] = [useLinkTo(), useZone()];
  const run = runId ? grid.runs.find((each) => each.run_id === runId) : grid.runs.at(-1);
  const tree = useMemo(() => buildTree(structure.tasks, structure.groups), [structure]);
  const shown = useMemo(() => unfold(tree, folding.isOpen), [tree, folding]);
  const edges = useMemo(() => edgesOf(structure, tree, new Set(shown)), [structure, tree, shown]);
  const matches = matcher(search);
  const found = search.trim()
    ? new Set([...tree.values()].filter((node) => matches(node.key, node.label)).flatMap(lineage))
    : undefined;
  const selected = keyOf(selection);
  const [turned, setTurned] = useState(false);
  const across = useMemo(() => bestDirection(structure) === "LR", [structure]) !== turned;
  // The group that was just opened or closed stays in view, until something else is selected.
  const [folded, setFolded] = useState<{ key: string; selected?: string }>();

  function draw(node: Node): FlowNode {
    const { key, label, task, group } = node;
    const [inGrid, open] = [gridTree.get(key), group && folding.isOpen(node)];
    const state = run && inGrid && stateIn(grid, run, inGrid);
    const counts =
      run && inGrid && state && (group || task?.is_mapped) ? countsIn(grid, run, inGrid.members) : undefined;
    const total = Object.values(counts ?? {}).reduce((sum: number, n) => sum + n!, 0);
    const kind = task
      ? [task.role, task.operator, task.trigger_rule !== "all_success" && !task.role && task.trigger_rule]
          .filter(Boolean)
          .join(" · ")
      : plural(node.members.length, "task");
    const to = linkTo({ dagId, runId: runId ?? run?.run_id, ...selects(node) });
    const toggle = group && (
      <button
        className="fold"
        aria-expanded={open}
        aria-label={`Group ${label}`}
        onClick={() => {
          folding.toggle(node);
          setFolded({ key, selected });
        }}
      >
        {open ? <ChevronDown /> : <ChevronRight />}
        {open && (
          <strong className="clip">
            {label}
            {group.is_mapped && " [ ]"}
          </strong>
        )}
      </button>
    );
    const content = open ? (
      toggle
    ) : (
      <div className="task-node" data-faded={found && !found.has(node) ? "" : undefined}>
        <Link
          to={to}
          className="node"
          data-state={state}
          data-many={group || task?.is_mapped ? "" : undefined}
          aria-current={key === selected || undefined}
          title={group?.tooltip || task?.id}
          draggable={false}
        >
          <span className="row">
            {state && <StateIcon state={state} />}
            <strong className="clip">{label}</strong>
            {(task ?? group)!.is_mapped && <small>[{task && total ? count(total) : " "}]</small>}
          </span>
          <small className="clip">
            {counts && Object.keys(counts).length > 1 ? <StateCounts counts={counts} /> : kind}
          </small>
        </Link>
        {toggle}
      </div>
    );
    const extra = group ? 84 : task?.is_mapped ? 100 : 52;
    return {
      id: key,
      parent: node.parent?.key,
      height: 50,
      width: Math.round(Math.min(Math.max(label.length * 7.4 + extra, kind.length * 6.4 + 24, 130), 280)),
      content,
    };
  }

  const runs = grid.runs
    .toReversed()
    .map((each) => [each.run_id, `${formatTime(each.run_after, zone)} · ${stateName(each.state)}`] as const);
  return (
    <Flow
      label="Graph of tasks"
      direction={across ? "LR" : "TB"}
      nodes={shown.map(draw)}
      edges={edges.map((edge) => (edge.from === selected || edge.to === selected ? { ...edge, kind: "strong" } : edge))}
      focus={
        found
          ? shown.find((node) => found.has(node) && !(node.group && folding.isOpen(node)))?.key
          : folded && folded.selected === selected
            ? folded.key
            : selected
      }
    >
      {run && (
        <Select
          label="Run"
          value={run.run_id}
          options={runs}
          onChange={(other) => navigate(linkTo({ ...selection, runId: other, mapIndex: undefined }))}
        />
      )}
      <Button
        icon={across ? ArrowDown : ArrowRight}
        label={across ? "Lay out downwards" : "Lay out left to right"}
        onClick={() => setTurned(!turned)}
      />
    </Flow>
  );
}
