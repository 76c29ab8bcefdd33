/** The one event stream. An event names what changed, and the queries that show it are read again. */
import type { Query } from "@tanstack/react-query";
import { store } from "../lib/store";
import { address, type Schema } from "./client";
import { DAG_LIST, patchDagList } from "./dagList";
import { queries, type Topic } from "./hooks";
import { LOGIN } from "./me";

type Change = Schema["News"];
const RETRY_MS = 2000;
const FIRST_PAINT_MS = 1000;

export const connected = store(true);

/** Follows the stream until the result is called. Each connection begins with an event that renews everything. */
export function follow(): () => void {
  let source: EventSource | undefined;
  let retry: number | undefined;
  const began = performance.now();
  function close() {
    source?.close();
    clearTimeout(retry);
  }
  function open() {
    close();
    // A browser allows a host six connections, which hidden tabs must not use up.
    if (document.hidden) return;
    source = new EventSource(address("/ui/events"));
    source.onmessage = (event: MessageEvent<string>) => {
      connected.set(true);
      const change = JSON.parse(event.data) as Change;
      // A page that has only just read everything paints it first.
      setTimeout(() => apply(change), change.everything ? began + FIRST_PAINT_MS - performance.now() : 0);
    };
    source.onerror = () => {
      // A refusal does not say why: if the session has ended, this finds out.
      if (source?.readyState === EventSource.CLOSED) void queries.refetchQueries({ queryKey: LOGIN });
      close();
      connected.set(false);
      retry = window.setTimeout(open, RETRY_MS);
    };
  }
  open();
  document.addEventListener("visibilitychange", open);
  return () => {
    close();
    document.removeEventListener("visibilitychange", open);
  };
}

function concerns(query: Query, change: Change): boolean {
  if (change.everything) return true;
  const topics = query.meta?.topics as Topic[] | undefined;
  if (topics) return topics.some((topic) => change.topics.includes(topic));
  const named = [(query.queryKey[1] as { dag_id?: string | string[] } | undefined)?.dag_id ?? "~"].flat();
  return change.topics.includes("definitions") || named.some((dagId) => dagId === "~" || change.dags.includes(dagId));
}

const owed = new Map<Query, Change[]>();

function apply(change: Change) {
  for (const query of queries.getQueryCache().getAll()) {
    if (query.isStatic() || !concerns(query, change)) continue;
    if (owed.has(query)) owed.get(query)!.push(change);
    else void catchUp(query, [change]);
  }
}

/** One read at a time for each query, with a rest as long as the read took: a busy server is never buried. */
async function catchUp(query: Query, changes: Change[]) {
  for (owed.set(query, changes); changes.length;) {
    // A read in flight may have begun before the change.
    if (query.state.fetchStatus === "fetching") await query.promise?.catch(() => undefined);
    const began = performance.now();
    await renew(query, changes.splice(0));
    await new Promise((resolve) => setTimeout(resolve, Math.min(Math.max(performance.now() - began, 50), 2000)));
  }
  owed.delete(query);
}

async function renew(query: Query, changes: Change[]) {
  if (!query.isActive()) return query.invalidate();
  const whole = changes.some((change) => change.everything || change.topics.includes("definitions"));
  if (query.queryKey[0] === DAG_LIST[0] && query.state.data && !whole) {
    const changed = new Set(changes.flatMap((change) => change.dags));
    if (!changed.size || (await patchDagList(changed).catch(() => false))) return;
  }
  await queries.refetchQueries({ queryKey: query.queryKey, exact: true }, { cancelRefetch: false });
}
