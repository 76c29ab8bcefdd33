/** Reading and changing from components. What is on screen is read again when the event stream says so. */
import { keepPreviousData, QueryClient, useMutation, useQuery } from "@tanstack/react-query";
import { toast } from "../design/Toasts";
import { ApiError, get, type Params, type PathOf } from "./client";

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 30_000,
      gcTime: 60_000,
      networkMode: "always",
      retry: (failures, error) => failures < 2 && error instanceof ApiError && [0, 502, 503].includes(error.status),
    },
    mutations: { networkMode: "always" },
  },
});

export type Topic = "definitions" | "assets" | "audit";

interface GetOptions {
  enabled?: boolean;
  /** Show the last reply while one for other parameters loads: for paging and filtering. */
  keep?: boolean;
  /** Only these topics change it. Otherwise any event does, or with a `dag_id` any about that DAG. */
  topics?: Topic[];
  /** Never show a reply from before this component appeared. */
  fresh?: boolean;
  /** Milliseconds after which to read again, for what changes with the clock alone. */
  every?: number;
}

export function useGet<P extends PathOf<"get">>(path: P, params: Params<"get", P>, options: GetOptions = {}) {
  return useQuery({
    queryKey: [path, params],
    queryFn: ({ signal }) => get(path, params, signal),
    enabled: options.enabled,
    placeholderData: options.keep ? keepPreviousData : undefined,
    ...(options.fresh && { gcTime: 0, refetchOnMount: "always" }),
    refetchInterval: options.every,
    meta: { topics: options.topics },
  });
}

interface ActionOptions<Result> {
  /** What to announce afterwards. */
  done?: string;
  then?: (result: Result) => void;
  /** The caller shows `error` itself. Otherwise a failure is announced. */
  inline?: boolean;
}

/** A change. Call `.mutate(input)`. Afterwards, all that is on screen is read again. */
export function useAction<Result, Input = void>(
  act: (input: Input) => Promise<Result>,
  options: ActionOptions<Result> = {},
) {
  return useMutation({
    mutationFn: act,
    onSuccess(result) {
      if (options.done) toast(options.done);
      options.then?.(result);
      void queries.invalidateQueries();
    },
    onError(error) {
      if (!options.inline) toast(error.message, "bad");
    },
  });
}
