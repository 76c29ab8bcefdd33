import { useSyncExternalStore } from "react";

export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

/** A value that lives outside React, and that components follow with `useStore`. */
export function store<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener());
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** A store that this browser remembers. */
export function preference<T extends string>(name: string, initial: T): Store<T> {
  const key = `tradewind.${name}`;
  const kept = store((localStorage.getItem(key) as T | null) ?? initial);
  kept.subscribe(() => localStorage.setItem(key, kept.get()));
  return kept;
}

export const useStore = <T>(source: Store<T>): T => useSyncExternalStore(source.subscribe, source.get);
