/** States of runs and tasks. Each has a shape as well as a colour. */
import { count, sentence } from "../lib/text";

// Strokes on a 16 by 16 square, in the order in which states deserve attention.
const SHAPES = {
  failed: "M5.2 5.2l5.6 5.6M10.8 5.2l-5.6 5.6",
  upstream_failed: "M8 11.5v-7M5 7.3l3-3 3 3",
  awaiting_input: "M5.9 6.2a2.1 2.1 0 1 1 3.2 1.8C8.4 8.4 8 8.7 8 9.3M8 11.8v.01",
  up_for_retry: "M11.3 9a3.4 3.4 0 1 1-.9-3.4l1 1M11.5 4.2v2.5H9",
  restarting: "M4.7 9a3.4 3.4 0 1 0 .9-3.4l-1 1M4.5 4.2v2.5H7",
  running: "M6.2 5v6l4.8-3z",
  up_for_reschedule: "M7.5 4.5v4h3.5",
  deferred: "M6.2 5v6M9.8 5v6",
  queued: "M4.5 8h.01M8 8h.01M11.5 8h.01",
  scheduled: "M6 8h.01M10 8h.01",
  none: "",
  success: "M4.7 8.3l2.3 2.3 4.3-5",
  skipped: "M4.7 5.3L7.4 8l-2.7 2.7M8.9 5.3L11.6 8l-2.7 2.7",
  removed: "M5 8h6",
};

export type State = keyof typeof SHAPES;
export const STATES = Object.keys(SHAPES) as State[];
/** A task that waits for its dependencies has no state. */
type Given = string | null | undefined;

export const stateName = (state: Given) => (!state || state === "none" ? "Not started" : sentence(state));

/** `quiet` where the state is also written beside it. */
export function StateIcon({ state, quiet }: { state: Given; quiet?: boolean }) {
  const name = quiet ? { "aria-hidden": true } : { role: "img", "aria-label": stateName(state) };
  return (
    <svg className="state" data-state={state ?? "none"} viewBox="0 0 16 16" {...name}>
      <path d={SHAPES[state as State]} />
    </svg>
  );
}

export function StateBadge({ state }: { state: Given }) {
  return (
    <span className="state-badge" data-state={state ?? "none"}>
      <StateIcon state={state} quiet />
      {stateName(state)}
    </span>
  );
}

export type Counts = Partial<Record<string, number>>;

export function StateCounts({ counts }: { counts: Counts }) {
  return (
    <span className="state-counts">
      {STATES.filter((state) => counts[state]).map((state) => (
        <span key={state} title={stateName(state)}>
          <StateIcon state={state} />
          {count(counts[state]!)}
        </span>
      ))}
    </span>
  );
}

/** Shares of a whole. It only illustrates: put `StateCounts` or words beside it. */
export function StateBar({ counts }: { counts: Counts }) {
  const order = new Set(["success", "skipped", ...STATES]);
  return (
    <span className="state-bar" aria-hidden>
      {[...order].map(
        (state) => !!counts[state] && <i key={state} data-state={state} style={{ flexGrow: counts[state] }} />,
      )}
    </span>
  );
}
