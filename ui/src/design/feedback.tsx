/** What stands where content is on its way, missing or refused. */
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Inbox, Info, Lock, type LucideIcon, SearchX, TriangleAlert } from "lucide-react";
import { Component, type ReactNode, Suspense, useRef } from "react";
import { ApiError } from "../api/client";
import { Button } from "./Button";

export type Tone = "good" | "bad" | "warn" | "info";
const ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, info: Info };

export function Note({ tone = "info", children }: { tone?: Tone; children: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className="note" data-tone={tone}>
      <Icon />
      <div className="grow">{children}</div>
    </div>
  );
}

export function ErrorNote({ error }: { error: Error | null | undefined }) {
  if (!error) return null;
  return (
    <div role="alert" className="error-note">
      <Note tone="bad">{error.message}</Note>
    </div>
  );
}

export function Empty({
  icon: Icon = Inbox,
  title,
  children,
}: {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export const Spinner = () => <div className="spinner" role="status" aria-label="Loading" />;

export function Failure({ error, retry }: { error: Error; retry: () => unknown }) {
  const status = error instanceof ApiError ? error.status : 0;
  const [icon, title] =
    status === 404
      ? [SearchX, "Not found"]
      : status === 403
        ? [Lock, "Not allowed"]
        : [CircleAlert, "This could not be shown"];
  return (
    <Empty icon={icon} title={title}>
      <p role="alert">{error.message}</p>
      {status !== 403 && <Button onClick={() => void retry()}>Try again</Button>}
    </Empty>
  );
}

/** A query without a reply forgets its error whenever it tries again, which would make the message blink. */
export function useLastError(query: UseQueryResult): Error | null {
  const last = useRef(query.error);
  if (!query.isPending || !query.errorUpdateCount) last.current = query.error;
  return last.current;
}

export const isGone = (error: Error | null): error is ApiError =>
  error instanceof ApiError && [403, 404].includes(error.status);

/** A query's reply, or why there is none. An earlier reply stays through an outage, but not once its subject is gone. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const error = useLastError(query);
  if (query.data !== undefined && !isGone(error)) return children(query.data);
  return error ? <Failure error={error} retry={query.refetch} /> : <Spinner />;
}

/** Around a part that loads on demand. After an upgrade its file may be gone, which a reload mends. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    if (this.state.error) return <Failure error={this.state.error} retry={() => location.reload()} />;
    return <Suspense fallback={<Spinner />}>{this.props.children}</Suspense>;
  }
}
