/** Calling the server. Paths, parameters, bodies and replies are typed by its OpenAPI document. */
import { parseJson } from "../lib/json";
import { BASE } from "../lib/router";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type Method = "get" | "post" | "put" | "patch" | "delete";
export type PathOf<M extends Method> = {
  [P in keyof paths]: paths[P] extends Record<M, object> ? P : never;
}[keyof paths];

type Part<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type Json<T> = T extends { content: { "application/json": infer Content } } ? Content : undefined;
/** The parameters of the path and of the query, in one object. */
export type Params<M extends Method, P extends keyof paths> = paths[P][M] extends {
  parameters: { path?: infer InPath; query?: infer InQuery };
}
  ? Part<InPath> & Part<InQuery> & object
  : never;
export type Body<M extends Method, P extends keyof paths> = paths[P][M] extends { requestBody?: infer Given }
  ? Json<NonNullable<Given>>
  : never;
export type Reply<M extends Method, P extends keyof paths> = paths[P][M] extends { responses: infer All }
  ? Json<All[keyof All & (200 | 201 | 202 | 204)]>
  : never;

export class ApiError extends Error {
  /** 0 if the server gave no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Fires "refused" when the server no longer knows the session. */
export const session = new EventTarget();

/** Parameters that the path does not name go in the query. Null, undefined and "" are left out of it. */
export function address(path: string, params: object = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(String(value)));
    else for (const each of [value].flat()) if (each != null && each !== "") query.append(name, String(each));
  }
  return BASE + path + (query.size ? `?${query}` : "");
}

async function request(method: Method, url: string, body?: unknown, signal?: AbortSignal): Promise<unknown> {
  const response = await fetch(url, {
    method: method.toUpperCase(),
    headers: { accept: "application/json", ...(body !== undefined && { "content-type": "application/json" }) },
    body: body === undefined ? undefined : JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError(0, "The server cannot be reached. Check that it runs, then try again.");
  });
  if (response.ok) return response.status === 204 ? undefined : parseJson(await response.text());
  if (response.status === 401 && url !== `${BASE}/auth/login`) session.dispatchEvent(new Event("refused"));
  throw new ApiError(response.status, await complaint(response));
}

async function complaint(response: Response): Promise<string> {
  const { detail } = (await response.json().catch(() => ({}))) as {
    detail?: string | { loc: string[]; msg: string }[];
  };
  if (typeof detail === "string") return detail.charAt(0).toUpperCase() + detail.slice(1);
  if (Array.isArray(detail)) return detail.map(({ loc, msg }) => [...loc.slice(1), msg].join(": ")).join("\n");
  return `The server answered ${response.status} ${response.statusText}.`;
}

export function get<P extends PathOf<"get">>(path: P, params: Params<"get", P>, signal?: AbortSignal) {
  return request("get", address(path, params), undefined, signal) as Promise<Reply<"get", P>>;
}

export function send<M extends Method, P extends PathOf<M>>(
  method: M,
  path: P,
  params: Params<M, P>,
  body?: Body<M, P>,
) {
  return request(method, address(path, params), body) as Promise<Reply<M, P>>;
}
