// Newer than TypeScript's library, and than some of the browsers that are supported.
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** An integer too large for JavaScript keeps its digits, for `JSON.stringify` to write again: ids are often that long. */
export function parseJson(text: string): unknown {
  if (!rawJSON || !/(^|[:,[])\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? rawJSON(context!.source) : value,
  );
}
