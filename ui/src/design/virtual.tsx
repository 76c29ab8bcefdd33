/** Rendering only what is in view, of rows or columns of one size. */
import { type ReactNode, type RefObject, useEffect, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { classes } from "../lib/text";

// The range moves in steps, so that most scroll events render nothing.
const STEP = 4;

/** The indexes, from and below, of the items in a scrolling element's view. */
export function useRange(
  scroller: RefObject<HTMLElement | null>,
  total: number,
  size: number,
  axis: "x" | "y" = "y",
): [number, number] {
  const [first, setFirst] = useState(0);
  const [fitting, setFitting] = useState(0);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    function measure() {
      const [offset, extent] =
        axis === "y"
          ? [element!.scrollTop, element!.clientHeight]
          : [Math.abs(element!.scrollLeft), element!.clientWidth];
      setFirst(Math.floor(offset / size / STEP) * STEP);
      setFitting(Math.ceil(extent / size));
    }
    const onScroll = () => flushSync(measure);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(element);
    element.addEventListener("scroll", onScroll, { passive: true });
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", onScroll);
    };
  }, [scroller, size, axis]);
  return [Math.max(0, Math.min(first, total) - STEP), Math.min(total, first + fitting + 2 * STEP)];
}

export const indexes = (from: number, below: number) =>
  Array.from({ length: Math.max(0, below - from) }, (_, n) => from + n);

interface VirtualListProps {
  label: string;
  /** Times `rowHeight`, it must stay below the 17 million pixels that Firefox allows an element. */
  total: number;
  rowHeight: number;
  row: (index: number) => ReactNode;
  /** Stays at the top. */
  header?: ReactNode;
  /** For fetching the rows that have come into view. */
  onRange?: (from: number, below: number) => void;
  className?: string;
}

/** Fills a flex column, such as a `Page` with `fill`. */
export function VirtualList({ label, total, rowHeight, row, header, onRange, className }: VirtualListProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const [from, below] = useRange(scroller, total, rowHeight);
  useEffect(() => onRange?.(from, below), [onRange, from, below]);
  return (
    <div ref={scroller} className={classes("virtual", className)} role="group" aria-label={label} tabIndex={0}>
      {header && <div className="virtual-header">{header}</div>}
      <div role="list" style={{ height: total * rowHeight }}>
        {indexes(from, below).map((index) => (
          <div
            key={index}
            role="listitem"
            aria-posinset={index + 1}
            aria-setsize={total}
            style={{ top: index * rowHeight, height: rowHeight }}
          >
            {row(index)}
          </div>
        ))}
      </div>
    </div>
  );
}
