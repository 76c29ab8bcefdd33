/** The address is the state of every view. Paths here leave out the server's prefix. */
import { type ComponentProps, useEffect, useMemo } from "react";
import { store, useStore } from "./store";

export const BASE = new URL(document.baseURI).pathname.replace(/\/$/, "");

const path = store("");
const search = store("");
function read() {
  path.set(location.pathname.slice(BASE.length) || "/");
  search.set(location.search);
}
read();
addEventListener("popstate", read);

export function navigate(to: string, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", BASE + to);
  read();
}

export const usePath = () => useStore(path);

export function useSearch(): URLSearchParams {
  const text = useStore(search);
  return useMemo(() => new URLSearchParams(text), [text]);
}

type Changes = Record<string, string | number | string[] | null | undefined>;

/** A query string, with its "?". Empty values are left out. */
export function queryString(changes: Changes, from = ""): string {
  const query = new URLSearchParams(from);
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    for (const each of [value].flat()) if (each != null && each !== "") query.append(name, String(each));
  }
  return query.size ? `?${query}` : "";
}

/** Changes the query in place, without an entry in the history. */
export const setSearch = (changes: Changes) =>
  navigate(path.get() + queryString(changes, search.get()), { replace: true });

/** The parameters of `/dags/:dagId/*` in a path, decoded, or null. What `*` matched is `rest`. */
export function match(pattern: string, actual: string): Record<string, string> | null {
  const [wanted, given] = [pattern, actual].map((each) => each.split("/").filter(Boolean)) as [string[], string[]];
  const params: Record<string, string> = {};
  for (const [n, part] of wanted.entries()) {
    const text = given[n];
    if (part === "*") return { ...params, rest: given.slice(n).join("/") };
    if (text === undefined || (!part.startsWith(":") && part !== text)) return null;
    try {
      if (part.startsWith(":")) params[part.slice(1)] = decodeURIComponent(text);
    } catch {
      return null;
    }
  }
  return given.length === wanted.length ? params : null;
}

export function Link({ to, onClick, ...props }: { to: string } & ComponentProps<"a">) {
  return (
    <a
      {...props}
      href={BASE + to}
      onClick={(event) => {
        onClick?.(event);
        if (event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        navigate(to);
      }}
    />
  );
}

export function Redirect({ to }: { to: string }) {
  useEffect(() => navigate(to, { replace: true }), [to]);
  return null;
}
