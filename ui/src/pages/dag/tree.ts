/** A DAG's tasks within their groups, and their states in a run. */
import type { Schema } from "../../api/client";
import { type Counts, STATES } from "../../design";
import type { Selection } from "../../shell/registry";

export interface Node {
  /** A group's differs from its id, which a task of another version may have too. */
  key: string;
  label: string;
  depth: number;
  parent?: Node;
  children: Node[];
  /** The places, in the list of tasks, of this task or of all those in this group. */
  members: number[];
  task?: Schema["TaskNode"];
  group?: Schema["GroupNode"];
}

export const keyOf = ({ taskId, groupId }: Partial<Selection>) => (groupId ? `/${groupId}` : taskId);
export const selects = (node: Node) => ({ taskId: node.task?.id, groupId: node.group?.id });

/** By key. A group stands where its first task does. */
export function buildTree(tasks: Schema["TaskNode"][], groups: Schema["GroupNode"][]): Map<string, Node> {
  const nodes = new Map<string, Node>();
  const declared = new Map(groups.map((group) => [group.id, group]));
  function add(key: string, label: string, parentId: string | null, what: Pick<Node, "task" | "group">): Node {
    const group = declared.get(parentId ?? "");
    const parent = group && (nodes.get(`/${group.id}`) ?? add(`/${group.id}`, group.label, group.parent, { group }));
    const node = { key, label, depth: parent ? parent.depth + 1 : 0, parent, children: [], members: [], ...what };
    parent?.children.push(node);
    nodes.set(key, node);
    return node;
  }
  tasks.forEach((task, place) => {
    for (const node of lineage(add(task.id, task.label, task.group, { task }))) node.members.push(place);
  });
  return nodes;
}

/** The node, then the groups round it. */
export const lineage = (node: Node | undefined): Node[] => (node ? [node, ...lineage(node.parent)] : []);

/** From top to bottom, leaving out what is in a closed group. */
export function unfold(tree: Map<string, Node>, isOpen: (group: Node) => boolean): Node[] {
  const within = (nodes: Node[]): Node[] =>
    nodes.flatMap((node) => (node.group && isOpen(node) ? [node, ...within(node.children)] : node));
  return within([...tree.values()].filter((node) => !node.parent));
}

export interface Folding {
  isOpen: (group: Node) => boolean;
  toggle: (group: Node) => void;
}

/** The state that most deserves attention, or undefined if the run has none of the node's tasks. */
export function stateIn(grid: Schema["Grid"], run: Schema["GridRun"], node: Node): string | undefined {
  if (node.task) return grid.legend[run.cells[node.members[0]!]!];
  const found = new Set(node.members.map((place) => grid.legend[run.cells[place]!]));
  return STATES.find((state) => found.has(state));
}

/** Instances by state, of some places in the list of tasks. */
export function countsIn(grid: Schema["Grid"], run: Schema["GridRun"], places: Iterable<number>): Counts {
  const counts: Counts = {};
  for (const place of places) {
    const [{ id }, state] = [grid.tasks[place]!, grid.legend[run.cells[place]!]];
    const own = Object.hasOwn(run.mapped, id) ? run.mapped[id]! : state ? { [state]: 1 } : {};
    for (const [each, n] of Object.entries(own)) counts[each] = (counts[each] ?? 0) + n;
  }
  return counts;
}
