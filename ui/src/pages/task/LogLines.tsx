/** The lines of a log that are at hand. Scrolling near either end reads on, and keeps the reader's place. */
import { Fragment, memo, type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import type { Schema } from "../../api/client";
import { ErrorNote, Spinner } from "../../design";
import { setSearch } from "../../lib/router";
import { useStore } from "../../lib/store";
import { classes, plural } from "../../lib/text";
import { formatTime, useZone } from "../../lib/time";
import { isError, type LogReader, type LogState } from "./LogReader";

const NEAR_PX = 1500;
const POLL_MS = 500;
// Callbacks write on for a moment after their task has ended.
const AFTERMATH_MS = 4000;
const LONG_BYTES = 2 ** 18;

interface LogLinesProps {
  reader: LogReader;
  search: string;
  filtered: boolean;
  wrap: boolean;
  /** More may be written. */
  live: boolean;
  tryNumber: number;
}

export function LogLines({ reader, search, filtered, wrap, live, tryNumber }: LogLinesProps) {
  const { window, target, error } = useStore(reader.state);
  const zone = useZone();
  const [unfolded, setUnfolded] = useState(false);
  const scroller = useRef<HTMLDivElement>(null);
  const slider = useRef<HTMLInputElement>(null);
  const view = useRef<{
    target?: LogState["target"];
    anchor?: HTMLElement;
    anchorTop: number;
    /** Where the view was put for `target`. */
    placedTop?: number;
    follows: boolean;
    liveAt: number;
  }>({ anchorTop: 0, follows: false, liveAt: 0 });

  /** Notes the place, and reads what is about to come into view. */
  function settle() {
    const element = scroller.current;
    if (!element || !window) return;
    const anchor = firstInView(element);
    const below = element.scrollHeight - element.scrollTop - element.clientHeight;
    Object.assign(view.current, {
      anchor,
      anchorTop: anchor?.offsetTop,
      follows: below < 4 && window.end >= window.size,
    });
    if (slider.current && !slider.current.matches(":active"))
      slider.current.value = String(view.current.follows ? window.size : (anchor?.dataset.offset ?? window.end));
    if (error) return;
    if (below < NEAR_PX && window.end < window.size) void reader.extend("down");
    else if (element.scrollTop < NEAR_PX && window.start > 0) void reader.extend("up");
  }

  const place = useEffectEvent(() => {
    const [element, { anchor, anchorTop, follows }] = [scroller.current!, view.current];
    const moved = target !== view.current.target;
    view.current.target = target;
    if (moved ? target?.bottom : follows && window!.end >= window!.size) element.scrollTop = element.scrollHeight;
    else if (moved) element.scrollTop = target?.line === undefined ? 0 : topToShow(element);
    else if (anchor?.isConnected && anchor.offsetTop !== anchorTop) element.scrollTop += anchor.offsetTop - anchorTop;
    if (moved) view.current.placedTop = element.scrollTop;
    settle();
  });
  useLayoutEffect(() => void (window && place()), [window, target, wrap]);

  // What loads above the log makes it shorter, and must not push the error or the end out of view.
  const resized = useEffectEvent(() => {
    const element = scroller.current!;
    if (view.current.follows) element.scrollTop = element.scrollHeight;
    else if (target?.line !== undefined && element.scrollTop === view.current.placedTop) {
      element.scrollTop = topToShow(element);
      view.current.placedTop = element.scrollTop;
    }
  });
  useEffect(() => {
    const observer = new ResizeObserver(() => resized());
    observer.observe(scroller.current!);
    return () => observer.disconnect();
  }, []);

  // A log's growth raises no event.
  const poll = useEffectEvent(() => {
    if (live || window?.growing) view.current.liveAt = Date.now();
    const wanted = error ? window : Date.now() - view.current.liveAt < AFTERMATH_MS && view.current.follows;
    if (wanted && !document.hidden) void reader.extend("down", view.current.follows);
  });
  useEffect(() => {
    const timer = setInterval(poll, error ? 4 * POLL_MS : POLL_MS);
    return () => clearInterval(timer);
  }, [error]);

  const folded = ownFrames(unfolded || filtered ? [] : (window?.lines ?? []));
  const whole = window && !window.start && window.end >= window.size;
  return (
    <>
      <ErrorNote error={error} />
      <div
        ref={scroller}
        className={classes("log-lines", wrap && "wrapped")}
        role="log"
        aria-live="off"
        aria-label="Log"
        tabIndex={0}
        onScroll={settle}
      >
        {window?.lines.map((line, n, lines) => {
          const hidden = folded.get(line.offset);
          if (hidden === 0) return null;
          if (hidden)
            return (
              <div key={line.offset} data-offset={line.offset} data-tone="bad">
                <button className="frames" onClick={() => setUnfolded(true)}>
                  Show {plural(hidden, "frame")} of Tradewind
                </button>
              </div>
            );
          const goesOn =
            !filtered && isTraceback(line) && [line, lines[n - 1]].some((each) => each?.text.startsWith(" "));
          return (
            <Line
              key={line.offset}
              current={line.offset === target?.line}
              {...{ line, zone, search, goesOn, tryNumber }}
            />
          );
        })}
        {!window?.lines.length &&
          (whole ? (
            <p className="pad muted">
              {filtered
                ? "No line matches."
                : live
                  ? "Nothing has been written yet."
                  : "This try wrote nothing, or its log is no longer kept."}
            </p>
          ) : (
            !error && <Spinner />
          ))}
      </div>
      {window && (live || window.size > LONG_BYTES) && (
        <footer className="row">
          {live && (
            <span className="live toned" data-tone="info">
              Live
            </span>
          )}
          {window.size > LONG_BYTES && (
            <>
              <input
                ref={slider}
                className="grow"
                type="range"
                aria-label="Position in the log"
                min={0}
                max={window.size}
                step="any"
                onChange={(event) => void reader.open(placeAt(Number(event.target.value), window.size))}
              />
              <small className="figure">{(window.size / 1e6).toFixed(1)} MB</small>
            </>
          )}
        </footer>
      )}
    </>
  );
}

const isTraceback = (line: Schema["LogLine"]) => isError(line) && !line.logger;

/** The lines of Tradewind's frames in tracebacks, by offset. The first of a stretch has its number of frames, and the rest 0. */
function ownFrames(lines: Schema["LogLine"][]): Map<number, number> {
  const found = new Map<number, number>();
  let first: number | undefined;
  for (const line of lines) {
    const isFrame =
      isTraceback(line) && /^ {2}File ".*\/tradewind\/(runtime|operators|sdk|specs|compat)\//.test(line.text);
    if (!isFrame && !(isTraceback(line) && line.text.startsWith("    "))) first = undefined;
    if (isFrame) first ??= line.offset;
    if (first === undefined) continue;
    found.set(line.offset, 0);
    if (isFrame) found.set(first, found.get(first)! + 1);
  }
  return found;
}

const placeAt = (offset: number, size: number) =>
  !offset ? "start" : offset >= size ? "end" : { near: Math.floor(offset) };

function firstInView(scroller: HTMLElement): HTMLElement | undefined {
  const lines = scroller.children as HTMLCollectionOf<HTMLElement>;
  let [low, high] = [0, lines.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lines[middle]!.offsetTop < scroller.scrollTop) low = middle + 1;
    else high = middle;
  }
  return lines[low];
}

/** The current line with what led to it, unless the end of its traceback, which names the fault, would not fit. */
function topToShow(scroller: HTMLElement): number {
  const first = scroller.querySelector<HTMLElement>("[aria-current]");
  if (!first) return 0;
  let last = first;
  while (last.matches("[data-tone=bad]") && last.nextElementSibling?.matches("[data-tone=bad]"))
    last = last.nextElementSibling as HTMLElement;
  return Math.max(first.offsetTop - scroller.clientHeight / 3, last.offsetTop + 80 - scroller.clientHeight);
}

// eslint-disable-next-line no-control-regex
const COLOURS = /\x1b\[[\d;?]*[a-zA-Z]/g;
const ADDRESS = /(https?:\/\/[^\s<>"']*[^\s<>"'.,;:)\]])/;

function marked(text: string, search: string): ReactNode {
  if (!search) return text;
  const pattern = new RegExp(`(${search.replace(/[^\w\s]/g, "\\$&")})`, "i");
  return text.split(pattern).map((part, n) => (n % 2 ? <mark key={n}>{part}</mark> : part));
}

interface LineProps {
  line: Schema["LogLine"];
  zone: string;
  search: string;
  current: boolean;
  /** It continues a traceback. */
  goesOn: boolean;
  tryNumber: number;
}

const Line = memo(function Line({ line, zone, search, current, goesOn, tryNumber }: LineProps) {
  const parts = line.text.replace(COLOURS, "").split(ADDRESS);
  const pin = () => setSearch({ line: line.offset, try_number: tryNumber, search: null, level: null });
  return (
    <div
      className={classes(
        goesOn && "goes-on",
        goesOn && !line.text.startsWith(" ") && "fault",
        goesOn && /^[ ~^]+$/.test(line.text) && "carets",
      )}
      data-offset={line.offset}
      data-tone={isError(line) ? "bad" : line.level === "warning" ? "warn" : undefined}
      aria-current={current || undefined}
    >
      <button tabIndex={-1} title="Link to this line, and show it in context" onClick={pin}>
        {line.timestamp && formatTime(line.timestamp, zone).slice(11)}
      </button>
      <b title={line.logger ?? undefined}>
        {line.level === "warning" ? "warn" : line.level === "critical" ? "fatal" : line.level}
      </b>
      <span>
        {parts.map((part, n) =>
          n % 2 ? (
            <a key={n} href={part} target="_blank" rel="noreferrer">
              {marked(part, search)}
            </a>
          ) : (
            <Fragment key={n}>{marked(part, search)}</Fragment>
          ),
        )}
      </span>
    </div>
  );
});
