/** A graph to pan and zoom. It is laid out in a worker, by its shape alone, so a change of state moves nothing. */
import "@xyflow/react/dist/base.css";
import "./flow.css";
import { useQuery } from "@tanstack/react-query";
import { Panel, ReactFlow, ReactFlowProvider, useReactFlow, useViewportStore, ViewportPortal } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useId } from "react";
import { classes } from "../lib/text";
import { Button } from "./Button";
import { Loaded } from "./feedback";
import type { Box, Layout, Point, Shape } from "./flowLayout";

export interface FlowNode {
  id: string;
  width: number;
  height: number;
  /** A node that others name as their parent becomes a frame round them. It must come first, and have no edges. */
  parent?: string;
  /** It is given the node's box. The class "node" is the usual look. */
  content: ReactNode;
}

export interface FlowEdge {
  from: string;
  to: string;
  label?: string;
  kind?: "strong" | "dashed";
}

interface FlowProps {
  label: string;
  nodes: FlowNode[];
  edges: FlowEdge[];
  direction?: Shape["direction"];
  /** A node to keep in view. */
  focus?: string;
  /** Controls for the top corner. */
  children?: ReactNode;
}

function arrange(shape: Shape, signal: AbortSignal): Promise<Layout> {
  const worker = new Worker(new URL("./flowLayout.ts", import.meta.url), { type: "module" });
  signal.addEventListener("abort", () => worker.terminate());
  return new Promise<Layout>((resolve, reject) => {
    worker.onmessage = (event: MessageEvent<Layout>) => resolve(event.data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error("This graph could not be laid out. Show fewer of its nodes."));
    };
    worker.postMessage(shape);
  }).finally(() => worker.terminate());
}

/** Fills a flex column. */
export function Flow({ children, ...props }: FlowProps) {
  const shape: Shape = {
    nodes: props.nodes.map(({ id, width, height, parent }) => ({ id, width, height, parent })),
    edges: props.edges.map(({ from, to, label }) => ({ from, to, label })),
    direction: props.direction ?? "LR",
  };
  const layout = useQuery({
    queryKey: ["layout", JSON.stringify(shape)],
    queryFn: ({ signal }) => arrange(shape, signal),
    staleTime: "static",
  });
  return (
    <div className="flow" role="group" aria-label={props.label}>
      <div className="flow-tools row wrap">{children}</div>
      <ReactFlowProvider>
        <Loaded query={layout}>{(placed) => <Canvas {...props} layout={placed} />}</Loaded>
      </ReactFlowProvider>
    </div>
  );
}

const READABLE_ZOOM = 0.7;
// What is drawn changes only when the view has moved by so much.
const TILE = 400;

function bounds(boxes: Box[]): Box {
  const least = (of: (box: Box) => number) => boxes.reduce((low, box) => Math.min(low, of(box)), Infinity);
  const [x, y] = [least((box) => box.x), least((box) => box.y)];
  return { x, y, width: -least((box) => -box.x - box.width) - x, height: -least((box) => -box.y - box.height) - y };
}

function Canvas({ nodes, edges, direction = "LR", focus, layout }: FlowProps & { layout: Layout }) {
  const flow = useReactFlow();
  const arrow = useId();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const ready = flow.viewportInitialized && width > 0;
  const view = useViewportStore(({ transform: [x, y, zoom] }) =>
    [-x, -y, width - x, height - y].map((edge) => Math.floor(edge / zoom / TILE) * TILE).join(),
  );
  const [left, top, right, bottom] = view.split(",").map(Number) as [number, number, number, number];
  const inView = (box: Box) =>
    box.x < right + 2 * TILE &&
    box.x + box.width > left - TILE &&
    box.y < bottom + 2 * TILE &&
    box.y + box.height > top - TILE;
  const boxes = new Map(nodes.map((node, n) => [node.id, layout.boxes[n]!]));

  /** All of it if that fits at `leastZoom`, and otherwise as much as fits round the focus or the first node. */
  function show(leastZoom: number) {
    if (!nodes.length) return;
    const [all, target] = [bounds(layout.boxes), boxes.get(focus ?? "") ?? layout.boxes[0]!];
    const zoom = Math.max(leastZoom, Math.min(1, (width - 48) / all.width, (height - 96) / all.height));
    const along = (at: "x" | "y", size: "width" | "height", room: number) => {
      const half = (room / 2 - 24) / zoom;
      const wanted = Math.min(Math.max(target[at] + target[size] / 2, all[at] + half), all[at] + all[size] - half);
      return room / 2 - zoom * (all[size] <= 2 * half ? all[at] + all[size] / 2 : wanted);
    };
    void flow.setViewport({ x: along("x", "width", width), y: along("y", "height", height), zoom });
  }
  const open = useEffectEvent(() => show(READABLE_ZOOM));
  useEffect(() => void (ready && open()), [ready, layout]);

  function reveal(box: Box | undefined) {
    if (!box || !ready) return;
    const { x, y, zoom } = flow.getViewport();
    const middle = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    const [across, down] = [middle.x * zoom + x, middle.y * zoom + y];
    if (across < 0 || across > width || down < 0 || down > height) void flow.setCenter(middle.x, middle.y, { zoom });
  }
  const revealFocus = useEffectEvent(() => reveal(boxes.get(focus ?? "")));
  useEffect(() => revealFocus(), [focus]);

  const frames = new Set(nodes.map((node) => node.parent));
  return (
    <ReactFlow minZoom={0.02} maxZoom={1.5} panOnScroll zoomOnDoubleClick={false} disableKeyboardA11y>
      <ViewportPortal>
        <svg className="flow-edges" aria-hidden>
          <marker
            id={arrow}
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="7"
            markerHeight="7"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0l8 4-8 4z" />
          </marker>
          {edges.map(({ from, to, label, kind }, n) => {
            const [ends, route] = [[boxes.get(from)!, boxes.get(to)!] as const, layout.routes[n]!];
            if (!inView(bounds([...ends]))) return null;
            return (
              <g key={n} className={kind}>
                <path d={curve(...ends, route, direction)} markerEnd={`url(#${arrow})`} />
                {label && <text {...route[route.length >> 1]}>{label}</text>}
              </g>
            );
          })}
        </svg>
        {nodes.map(({ id, content }) => {
          const box = boxes.get(id)!;
          const style = { left: box.x, top: box.y, width: box.width, height: box.height };
          return (
            inView(box) && (
              <div
                key={id}
                className={classes("flow-box", frames.has(id) && "frame")}
                style={style}
                onFocus={(event) => event.target.matches(":focus-visible") && reveal(box)}
              >
                {content}
              </div>
            )
          );
        })}
      </ViewportPortal>
      <Panel position="bottom-left" className="row">
        <Button icon={Plus} label="Zoom in" onClick={() => void flow.zoomIn()} />
        <Button icon={Minus} label="Zoom out" onClick={() => void flow.zoomOut()} />
        <Button icon={Maximize} label="Show all" onClick={() => show(0.02)} />
      </Panel>
    </ReactFlow>
  );
}

/** From the middle of one box's far side to the middle of the other's near side, bending only where the route does. */
function curve(from: Box, to: Box, route: Point[], direction: Shape["direction"]): string {
  const across = direction === "LR";
  const side = (box: Box, far: number) =>
    across
      ? { x: box.x + far * box.width, y: box.y + box.height / 2 }
      : { x: box.x + box.width / 2, y: box.y + far * box.height };
  const points = [side(from, 1), ...(route.length > 3 ? route : []), side(to, 0)];
  return points
    .map(({ x, y }, n) => {
      const last = points[n - 1];
      if (!last) return `M${x} ${y}`;
      const [midX, midY] = [(last.x + x) / 2, (last.y + y) / 2];
      return across ? `C${midX} ${last.y} ${midX} ${y} ${x} ${y}` : `C${last.x} ${midY} ${x} ${midY} ${x} ${y}`;
    })
    .join("");
}
