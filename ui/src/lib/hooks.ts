import { useEffect, useEffectEvent, useState } from "react";

export function useDebounced<T>(value: T, milliseconds = 150): T {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => settle(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

export function useTitle(title: string) {
  useEffect(() => void (document.title = `${title} · Tradewind`), [title]);
}

/** A key that acts while nothing is being typed and no dialog is open. */
export function useKey(key: string | undefined, act: () => void) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.key !== key || event.metaKey || event.ctrlKey || event.altKey || event.defaultPrevented) return;
    const typing = (event.target as Element).closest("input:not([type=checkbox]), textarea, select");
    if (typing || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    act();
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
