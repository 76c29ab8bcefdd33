/** For graphs too large for dagre: nodes in ranks, each frame laid out by itself, and edges that avoid nothing. */
import type { Box, Layout, Shape } from "./flowLayout";

const [RANK_GAP, NODE_GAP, PADDING] = [56, 18, 28];

export function plainLayout({ nodes, edges, direction }: Shape): Layout {
  const [along, across, length, breadth] =
    direction === "LR" ? (["x", "y", "width", "height"] as const) : (["y", "x", "height", "width"] as const);
  const boxes = new Map<string, Box>(nodes.map(({ id, width, height }) => [id, { x: 0, y: 0, width, height }]));
  const parents = new Map(nodes.map((node) => [node.id, node.parent]));
  const children = Map.groupBy(parents.keys(), (id) => parents.get(id));
  const path = (id: string | undefined): string[] => (id ? [...path(parents.get(id)), id] : []);

  // An edge orders the two siblings that hold its ends.
  const before = new Map(nodes.map((node) => [node.id, new Set<string>()]));
  for (const edge of edges) {
    const [from, to] = [path(edge.from), path(edge.to)];
    const fork = from.findIndex((id, n) => id !== to[n]);
    if (fork >= 0) before.get(to[fork]!)!.add(from[fork]!);
  }

  function arrange(frame: string | undefined) {
    const members = children.get(frame) ?? [];
    members.filter((id) => children.has(id)).forEach(arrange);
    const ranks = ranked(members, before).map((rank) => rank.map((id) => boxes.get(id)!));
    const extent = (rank: Box[]) => rank.reduce((sum, box) => sum + box[breadth] + NODE_GAP, -NODE_GAP);
    const widest = ranks.reduce((most, rank) => Math.max(most, extent(rank)), 0);
    let depth = PADDING;
    for (const rank of ranks) {
      let offset = PADDING + (widest - extent(rank)) / 2;
      for (const box of rank) {
        [box[along], box[across]] = [depth, offset];
        offset += box[breadth] + NODE_GAP;
      }
      depth += rank.reduce((most, box) => Math.max(most, box[length]), 0) + RANK_GAP;
    }
    if (frame)
      Object.assign(boxes.get(frame)!, { [length]: depth - RANK_GAP + PADDING, [breadth]: widest + 2 * PADDING });
  }
  arrange(undefined);

  // A frame comes before what is in it, so it has its final place by then.
  for (const { id, parent } of nodes) {
    const [box, frame] = [boxes.get(id)!, boxes.get(parent ?? "")];
    if (frame) [box.x, box.y] = [box.x + frame.x, box.y + frame.y];
  }
  const middle = (from: Box, to: Box) => ({
    x: (from.x + to.x + from.width) / 2,
    y: (from.y + to.y + from.height) / 2,
  });
  return {
    boxes: [...boxes.values()],
    routes: edges.map(({ from, to }) => [middle(boxes.get(from)!, boxes.get(to)!)]),
  };
}

/** Each rank holds those whose predecessors all have one. A cycle is entered at its first member. */
function ranked(members: string[], before: Map<string, Set<string>>): string[][] {
  const [ranks, left] = [[] as string[][], new Set(members)];
  while (left.size) {
    const waiting = [...left];
    const free = waiting.filter((id) => ![...before.get(id)!].some((each) => left.has(each)));
    ranks.push(free.length ? free : waiting.slice(0, 1));
    ranks.at(-1)!.forEach((id) => left.delete(id));
  }
  return ranks;
}
