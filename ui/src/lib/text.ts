export const count = (n: number) => n.toLocaleString("en");

export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** `up_for_retry` becomes "Up for retry". */
export const sentence = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const classes = (...names: (string | false | null | undefined)[]) => names.filter(Boolean).join(" ");

/** A test of whether each word of `search` is in one of some texts, in any case. */
export function matcher(search: string) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts: (string | null | undefined)[]) =>
    words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
}

export const instanceName = (taskId: string, mapIndex?: number | null) =>
  mapIndex != null && mapIndex >= 0 ? `${taskId}[${mapIndex}]` : taskId;
