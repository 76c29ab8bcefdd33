/** A worker that places a graph's nodes and routes its edges. */
import { Graph, layout } from "@dagrejs/dagre";
import { plainLayout } from "./plainLayout";

export interface Point {
  x: number;
  y: number;
}
export type Box = Point & { width: number; height: number };
export interface Shape {
  nodes: { id: string; width: number; height: number; parent?: string }[];
  edges: { from: string; to: string; label?: string }[];
  direction: "LR" | "TB";
}
/** In the order of the shape's nodes and edges. */
export interface Layout {
  boxes: Box[];
  routes: Point[][];
}

// A frame's title needs more room than dagre leaves round what is in it.
const TITLE = 8;

// Beyond these, dagre takes many seconds or overflows the stack.
const [MOST_NODES, MOST_EDGES] = [250, 600];

self.onmessage = ({ data: shape }: MessageEvent<Shape>) =>
  self.postMessage(
    shape.nodes.length > MOST_NODES || shape.edges.length > MOST_EDGES ? plainLayout(shape) : fineLayout(shape),
  );

function fineLayout({ nodes, edges, direction }: Shape): Layout {
  const framed = nodes.some((node) => node.parent);
  const graph = new Graph({ compound: framed });
  graph.setGraph({
    rankdir: direction,
    nodesep: 18,
    edgesep: framed ? 28 : 10,
    ranksep: framed ? 36 : 56,
  });
  // By number, since dagre keeps its own nodes and properties among the names.
  const names = new Map(nodes.map((node, n) => [node.id, `n${n}`]));
  const name = (id: string) => names.get(id)!;
  for (const { id, width, height } of nodes) graph.setNode(name(id), { width, height });
  for (const { id, parent } of nodes) if (parent) graph.setParent(name(id), name(parent));
  for (const { from, to, label } of edges)
    graph.setEdge(name(from), name(to), label ? { width: label.length * 6.5, height: 16, labelpos: "c" } : {});
  layout(graph);
  const frames = new Set(nodes.map((node) => node.parent));
  const boxes = nodes.map(({ id }) => {
    const { x, y, width, height } = graph.node(name(id)) as Box;
    const extra = frames.has(id) ? TITLE : 0;
    return { x: x - width / 2, y: y - height / 2 - extra, width, height };
  });
  const routes = edges.map(({ from, to }) =>
    (graph.edge(name(from), name(to)) as { points: Point[] }).points.slice(1, -1),
  );
  return { boxes, routes };
}
