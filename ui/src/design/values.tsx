/** Showing one value. */
import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { formatDuration, formatRelative, formatTime, useNow, useZone } from "../lib/time";
import { Button } from "./Button";
import type { Tone } from "./feedback";
import { toast } from "./Toasts";

export const Dash = () => <span className="muted">–</span>;

export function Badge({ tone, children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Time({ at, relative = false }: { at: string | null | undefined; relative?: boolean }) {
  const zone = useZone();
  const now = useNow(relative);
  if (!at) return <Dash />;
  const exact = formatTime(at, zone);
  return (
    <time dateTime={at} title={`${exact} ${zone}`}>
      {relative ? formatRelative(at, now) : exact}
    </time>
  );
}

/** `seconds`, or while there are none the time `since` a start. */
export function Duration({ seconds, since }: { seconds?: number | null; since?: string | null }) {
  const now = useNow(seconds == null && !!since);
  if (seconds == null && !since) return <Dash />;
  return (
    <span className="figure">
      {formatDuration(seconds ?? Math.max(1, Math.round((now - Date.parse(since!)) / 1000)))}
    </span>
  );
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!isSecureContext) return null;
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => toast("Copied"),
      () => toast("The browser refused to copy. Select the text instead.", "bad"),
    );
  return <Button kind="quiet" icon={Copy} label={label} onClick={() => void copy()} />;
}

/** Text as it is, and anything else as JSON. */
export function Code({ value }: { value: unknown }) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return (
    <div className="code">
      <pre tabIndex={0}>{text}</pre>
      <CopyButton text={text} />
    </div>
  );
}
