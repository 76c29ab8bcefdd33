/** Between an author's Params, which are JSON Schema, and what a person types. */
import { parseJson } from "../lib/json";
import { fromWallClock, toWallClock } from "../lib/time";

interface ParamSchema {
  type?: string | string[];
  title?: string;
  description_md?: string;
  section?: string;
  format?: string;
  const?: unknown;
  enum?: unknown[];
  examples?: unknown[];
  values_display?: Record<string, string>;
  items?: { type?: string; enum?: unknown[] };
  minimum?: number;
  maximum?: number;
}

export interface Param {
  value?: unknown;
  description?: string | null;
  schema?: ParamSchema;
}

export type Params = Record<string, Param>;
/** The text of the fields that were changed. */
export type Drafts = Record<string, string>;
export type Kind =
  "choice" | "choices" | "boolean" | "number" | "text" | "multiline" | "date" | "time" | "moment" | "lines" | "json";

const FORMATS: Record<string, Kind> = { date: "date", time: "time", "date-time": "moment", multiline: "multiline" };
// What the server shows in place of a secret.
const MASK = "***";

const typesOf = (param: Param) => [param.schema?.type ?? []].flat();
export const isOptional = (param: Param) =>
  typesOf(param).includes("null") || (!param.schema?.type && !param.schema?.enum);
export const optionsOf = ({ schema }: Param) => schema?.enum ?? schema?.items?.enum ?? schema?.examples ?? [];

export function kindOf(param: Param): Kind {
  const { value, schema = {} } = param;
  const types = typesOf(param).filter((type) => type !== "null");
  const type = types[0] ?? (value == null ? "string" : Array.isArray(value) ? "array" : typeof value);
  if (schema.enum) return "choice";
  if (types.length > 1) return "json";
  if (type === "boolean") return "boolean";
  if (type === "integer" || type === "number") return "number";
  if (type === "string")
    return FORMATS[schema.format ?? ""] ?? (typeof value === "string" && value.includes("\n") ? "multiline" : "text");
  if (type === "array" && optionsOf(param).length && !optionsOf(param).some(Array.isArray)) return "choices";
  return type === "array" && schema.items?.type === "string" ? "lines" : "json";
}

export function textOf(param: Param, zone: string): string {
  const { value } = param;
  const kind = kindOf(param);
  if (value == null) return "";
  if (kind === "lines" && Array.isArray(value)) return value.join("\n");
  if (typeof value !== "string" || kind === "choice" || kind === "json")
    return JSON.stringify(value, null, kind === "json" ? 2 : 0);
  if (kind === "moment") return Number.isNaN(Date.parse(value)) ? "" : toWallClock(value, zone);
  return value;
}

function valueOf(name: string, param: Param, text: string, zone: string): unknown {
  const kind = kindOf(param);
  if (isMasked(param.value ?? null) && text.includes(MASK))
    throw new Error(`${name} has a hidden part: type it in place of ${MASK}.`);
  const isText = ["text", "multiline", "date", "time"].includes(kind);
  if (!text && (typesOf(param).includes("null") || !(isText || kind === "lines"))) return null;
  if (kind === "time" && text.length === 5) return `${text}:00`;
  if (kind === "moment") return fromWallClock(text, zone);
  if (kind === "lines")
    return text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  if (kind === "number" && !/^-?[1-9]\d*$/.test(text)) return Number(text);
  return isText ? text : readJson(param.schema?.title ?? name, text);
}

export function readJson(name: string, text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${(error as Error).message}`, { cause: error });
  }
}

export const changedValues = (params: Params, drafts: Drafts, zone: string) =>
  Object.fromEntries(
    Object.entries(drafts).flatMap(([name, text]) =>
      params[name] ? [[name, valueOf(name, params[name], text, zone)]] : [],
    ),
  );

/** With the defaults, as DAGs that read `dag_run.conf` expect. A masked default is left for the server to fill in. */
export function allValues(params: Params, drafts: Drafts, zone: string): Record<string, unknown> {
  const defaults = Object.entries(params)
    .map(
      ([name, param]) =>
        [name, param.value ?? (kindOf(param) === "boolean" && !isOptional(param) ? false : null)] as const,
    )
    .filter(([, value]) => !isMasked(value));
  return { ...Object.fromEntries(defaults), ...changedValues(params, drafts, zone) };
}

export const isMasked = (value: unknown) => JSON.stringify(value).includes(MASK);
