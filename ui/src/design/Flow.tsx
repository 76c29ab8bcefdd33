/** A graph to pan and zoom. It is laid out in a worker, by its shape alone, so a change of state moves nothing. */
import "./flow.css";
import { useQuery } from "@tanstack/react-query";
import { Maximize, Minus, Plus } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useId, useLayoutEffect, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { classes } from "../lib/text";
import { Button } from "./Button";
import { Loaded } from "./feedback";
import type { Box, Layout, Point, Shape } from "./flowLayout";
import { useRange } from "./virtual";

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
    <div className="flow">
      <div className="flow-tools row wrap">{children}</div>

      <Loaded query={layout}>{(placed) => <Canvas {...props} layout={placed} />}</Loaded>
    </div>
  );
}

const [LEAST_ZOOM, READABLE_ZOOM, MOST_ZOOM] = [0.02, 0.7, 1.5];
// Of the screen, for telling what is in view.
const TILE = 100;
// Round the graph, as in flow.css.
const MARGIN = 48;

function bounds(boxes: Box[]): Box {
  const least = (of: (box: Box) => number) => boxes.reduce((low, box) => Math.min(low, of(box)), Infinity);
  const [x, y] = [least((box) => box.x), least((box) => box.y)];
  return { x, y, width: -least((box) => -box.x - box.width) - x, height: -least((box) => -box.y - box.height) - y };
}

/** It scrolls as any element does, so keys, touch and scroll bars work. Dragging pans, and Ctrl with the wheel zooms. */
function Canvas({ label, nodes, edges, direction = "LR", focus, layout }: FlowProps & { layout: Layout }) {
  const arrow = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const sheet = useRef<HTMLDivElement>(null);
  const boxes = new Map(nodes.map((node, n) => [node.id, layout.boxes[n]!]));
  const all = useMemo(() => {
    const bends = layout.routes.flat().map((point) => ({ ...point, width: 0, height: 0 }));
    return layout.boxes.length ? bounds([...layout.boxes, ...bends]) : { x: 0, y: 0, width: 1, height: 1 };
  }, [layout]);
  const [zoom, setZoom] = useState<number>();
  const scale = zoom ?? 1;
  const [left, right] = useRange(scroller, Infinity, TILE, "x");
  const [top, bottom] = useRange(scroller, Infinity, TILE);
  const inView = ({ x, y, width, height }: Box) =>
    (x - all.x) * scale < right * TILE &&
    (x + width - all.x) * scale > left * TILE &&
    (y - all.y) * scale < bottom * TILE &&
    (y + height - all.y) * scale > top * TILE;

  const fitting = () =>
    Math.min(
      1,
      (scroller.current!.offsetWidth - 2 * MARGIN) / all.width,
      (scroller.current!.offsetHeight - 2 * MARGIN) / all.height,
    );
  const start = useEffectEvent(() => setZoom(Math.max(fitting(), READABLE_ZOOM)));
  useLayoutEffect(() => start(), [layout]);

  const reveal = useEffectEvent(() => {
    const [element, box] = [scroller.current!, boxes.get(focus ?? "") ?? layout.boxes[0]];
    if (!box) return;
    const toShow = (now: number, at: number, size: number, room: number) => {
      const [from, length] = [at * scale + MARGIN, size * scale];
      return from >= now && from + length <= now + room ? now : from - Math.max((room - length) / 2, MARGIN);
    };
    element.scrollLeft = toShow(element.scrollLeft, box.x - all.x, box.width, element.clientWidth);
    element.scrollTop = toShow(element.scrollTop, box.y - all.y, box.height, element.clientHeight);
  });
  const started = zoom !== undefined;
  useLayoutEffect(() => void (started && reveal()), [started, layout, focus]);

  /** What is under `pivot`, or else in the middle, stays there. */
  function zoomTo(wanted: number, pivot?: Point) {
    const [frame, before] = [scroller.current!.getBoundingClientRect(), sheet.current!.getBoundingClientRect()];
    const { x, y } = pivot ?? { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };
    flushSync(() => setZoom(Math.min(Math.max(wanted, LEAST_ZOOM), MOST_ZOOM)));
    const after = sheet.current!.getBoundingClientRect();
    const grown = after.width / before.width;
    scroller.current!.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
  }
  const onWheel = useEffectEvent((event: WheelEvent) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomTo(scale * Math.exp(-Math.min(Math.max(event.deltaY, -25), 25) / 100), event);
  });
  // React's own listener is passive, and could not keep the page from zooming.
  useEffect(() => {
    const element = scroller.current!;
    element.addEventListener("wheel", onWheel, { passive: false });
    return () => element.removeEventListener("wheel", onWheel);
  }, []);

  const frames = new Set(nodes.map((node) => node.parent));
  return (
    <>
      <div
        ref={scroller}
        className="flow-view"
        role="group"
        aria-label={label}
        tabIndex={0}
        onPointerDown={(event) =>
          event.pointerType === "mouse" &&
          !(event.target as Element).closest("a, button") &&
          event.currentTarget.setPointerCapture(event.pointerId)
        }
        onPointerMove={(event) =>
          event.currentTarget.hasPointerCapture(event.pointerId) &&
          event.currentTarget.scrollBy(-event.movementX, -event.movementY)
        }
      >
        <div ref={sheet} style={{ width: all.width * scale, height: all.height * scale }}>
          <div style={{ transform: `scale(${scale}) translate(${-all.x}px, ${-all.y}px)` }}>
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
                const { x, y } = route[route.length >> 1]!;
                return (
                  <g key={n} className={kind}>
                    <path d={curve(...ends, route, direction)} markerEnd={`url(#${arrow})`} />
                    {label && (
                      <text x={x} y={y}>
                        {label}
                      </text>
                    )}
                  </g>
                );
              })}
            </svg>
            {nodes.map(({ id, content }) => {
              const box = boxes.get(id)!;
              const style = { left: box.x, top: box.y, width: box.width, height: box.height };
              return (
                inView(box) && (
                  <div key={id} className={classes("flow-box", frames.has(id) && "frame")} style={style}>
                    {content}
                  </div>
                )
              );
            })}
          </div>
        </div>
      </div>
      <div className="flow-zoom row">
        <Button icon={Plus} label="Zoom in" onClick={() => zoomTo(scale * 1.3)} />
        <Button icon={Minus} label="Zoom out" onClick={() => zoomTo(scale / 1.3)} />
        <Button icon={Maximize} label="Show all" onClick={() => zoomTo(fitting())} />
      </div>
    </>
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
