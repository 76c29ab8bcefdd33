/** A window of lines that slides over a log, so that its size does not matter. Positions are byte offsets. */
import { get, type Params, type Schema } from "../../api/client";
import { store } from "../../lib/store";

export const LOG = "/ui/dags/{dag_id}/dagRuns/{dag_run_id}/taskInstances/{task_id}/log";
export type LogParams = Params<"get", typeof LOG>;
type Window = Schema["LogWindow"];
/** Where to open a log. `near` need not be the start of a line. */
export type Place = "start" | "end" | "error" | { line: number } | { near: number };

export interface LogState {
  window?: Window;
  /** A new object whenever the view should move: to a line, or to the top or bottom. */
  target?: { line?: number; bottom?: boolean };
  error?: Error;
}

const STEP = 300;
const MOST_LINES = 1200;
export const isError = (line: Schema["LogLine"]) => line.level === "error" || line.level === "critical";

export class LogReader {
  readonly state = store<LogState>({});
  private readonly params: LogParams;
  private reading?: AbortController;

  constructor(params: LogParams) {
    this.params = params;
  }

  stop() {
    this.reading?.abort();
    this.reading = undefined;
  }

  open(place: Place) {
    return this.run(async (read) => {
      if (place === "start") return { window: await read({ start: 0 }), target: {} };
      if (typeof place === "string") {
        const window = await read(place === "error" ? { at: place } : {});
        return { window, target: window.error_at == null ? { bottom: true } : { line: window.error_at } };
      }
      if ("line" in place) return around(read, place.line);
      const window = await read({
        start: (await read({ start: place.near, limit: 1, contains: "", level: "debug" })).end,
      });
      return { window, target: {} };
    });
  }

  /** Reads on, unless a read is under way. Who `follows` a log that outruns the reads is taken to its end. */
  async extend(direction: "up" | "down", follows = false) {
    const { window: old, target } = this.state.get();
    if (this.reading || !old) return;
    await this.run(async (read) => {
      const more = await read(direction === "up" ? { end: old.start } : { start: old.end });
      if (follows && more.end < more.size) return { window: await read({}), target: { bottom: true } };
      const [first, second] = direction === "up" ? [more, old] : [old, more];
      const lines = [...first.lines, ...second.lines];
      const window = { ...more, start: first.start, end: second.end, lines };
      if (lines.length > MOST_LINES && direction === "up") window.end = lines.splice(MOST_LINES)[0]!.offset;
      else if (lines.length > MOST_LINES) window.start = (lines.splice(0, lines.length - MOST_LINES), lines[0]!.offset);
      return { window, target };
    });
  }

  /** Goes to the error after the one shown, or after the last to the first. False if there is none. */
  async nextError(): Promise<boolean> {
    const { window, target } = this.state.get();
    const shown = target?.line;
    // The lines of a traceback are one error.
    const from =
      shown === undefined
        ? 0
        : (window?.lines.find((line) => line.offset > shown && !isError(line))?.offset ?? window?.end ?? 0);
    let found = true;
    await this.run(async (read) => {
      for (let start of new Set([from, 0]))
        for (let size = Infinity; start < size;) {
          const reply = await read({ start, limit: 1, level: "error" });
          if (reply.lines[0]) return around(read, reply.lines[0].offset);
          [start, size] = [reply.end, reply.size];
        }
      found = false;
      return { window, target };
    });
    return found;
  }

  private async run(work: (read: Read) => Promise<LogState>) {
    this.stop();
    const { signal } = (this.reading = new AbortController());
    const next = await work((asked) => get(LOG, { ...this.params, limit: STEP, ...asked }, signal)).catch(
      (error: Error) => ({ ...this.state.get(), error }),
    );
    if (signal.aborted) return;
    this.reading = undefined;
    this.state.set(next);
  }
}

type Read = (asked: Partial<LogParams>) => Promise<Window>;

async function around(read: Read, line: number): Promise<LogState> {
  const [before, after] = await Promise.all([read({ end: line, limit: STEP / 2 }), read({ start: line })]);
  return { window: { ...after, start: before.start, lines: [...before.lines, ...after.lines] }, target: { line } };
}
