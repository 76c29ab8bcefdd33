/** What an action would change, asked of the server before it is done. */
import "./actions.css";
import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Schema } from "../api/client";
import { ErrorNote, StateBadge } from "../design";
import { count, instanceName, plural } from "../lib/text";

const MOST_SHOWN = 200;

export function usePreview<Row>(question: object, ask: () => Promise<Row[]>, enabled = true) {
  return useQuery({
    queryKey: ["preview", question],
    queryFn: ask,
    enabled,
    gcTime: 0,
    staleTime: "static",
    placeholderData: keepPreviousData,
  });
}

/** Whether it shows the choices as they now are, and they would change something. */
export const isReady = (preview: UseQueryResult<unknown[]>) => !preview.isPlaceholderData && !!preview.data?.length;

interface PreviewProps<Row> {
  query: UseQueryResult<Row[]>;
  /** As in "3 tasks will be cleared". */
  noun: string;
  verb: string;
  none: string;
  /** If the query has only the first of them. */
  total?: number;
  row: (row: Row) => ReactNode;
}

export function Preview<Row>({ query, noun, verb, none, total, row }: PreviewProps<Row>) {
  const rows = query.data?.slice(0, MOST_SHOWN);
  const all = total ?? query.data?.length ?? 0;
  return (
    <section className="preview" aria-label="Preview" aria-busy={query.isFetching}>
      <p role="status">
        {rows
          ? `${plural(all, noun)} will be ${verb}`
          : query.isFetching
            ? "Working out what will change…"
            : "No preview"}
      </p>
      <div tabIndex={0}>
        <ErrorNote error={query.error} />
        {rows?.length === 0 && <p className="row muted">{none}</p>}
        {rows?.map((each, n) => (
          <div key={n} className="row">
            {row(each)}
          </div>
        ))}
        {rows && all > rows.length && <p className="row muted">and {count(all - rows.length)} more</p>}
      </div>
    </section>
  );
}

export function InstancePreview({
  runId,
  ...props
}: { runId: string } & Pick<PreviewProps<Schema["Instance"]>, "query" | "verb" | "none" | "total">) {
  return (
    <Preview
      {...props}
      noun="task"
      row={(instance) => (
        <>
          <span className="clip grow">{instanceName(instance.task_id, instance.map_index)}</span>
          {instance.dag_run_id !== runId && <small className="clip">{instance.dag_run_id}</small>}
          <StateBadge state={instance.state} />
        </>
      )}
    />
  );
}
