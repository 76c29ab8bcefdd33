/** Times in the zone that the user chose. */
import { preference, store, useStore } from "./store";

// Chrome lists these under names that nobody would search for.
const RENAMED: Record<string, string> = {
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Europe/Kiev": "Europe/Kyiv",
};
const current = (name: string) => RENAMED[name] ?? name;

export const LOCAL_ZONE = current(Intl.DateTimeFormat().resolvedOptions().timeZone);
export const allZones = () => [...new Set([LOCAL_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone").map(current)])];
export const zone = preference<string>("zone", LOCAL_ZONE);
export const useZone = () => useStore(zone);

type Moment = string | number | Date;
const formats = new Map<string, Intl.DateTimeFormat>();

/** `2026-01-31 14:05:09`. Slice it for a date or a time alone. */
export function formatTime(moment: Moment, timeZone: string): string {
  let format = formats.get(timeZone);
  // Sweden writes dates as ISO 8601 does.
  if (!format)
    formats.set(
      timeZone,
      (format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" })),
    );
  return format.format(new Date(moment));
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** `Jan 31`. */
export function formatDay(moment: Moment, timeZone: string): string {
  const [, month, day] = formatTime(moment, timeZone).split(/[- ]/).map(Number);
  return `${MONTHS[month! - 1]} ${day}`;
}

/** The instant at which clocks in the zone show `2026-01-31T14:05`. Of a repeated time, the first; a skipped one moves on. */
export function fromWallClock(text: string, timeZone: string): string {
  const wall = Date.parse(`${text}Z`);
  const offsetAt = (at: number) => Date.parse(`${formatTime(at, timeZone).replace(" ", "T")}Z`) - at;
  const [before, after] = [offsetAt(wall - 864e5), offsetAt(wall + 864e5)];
  const offset = [before, after].find((each) => offsetAt(wall - each) === each) ?? before;
  return new Date(wall - offset).toISOString();
}

/** For an <input type="datetime-local">. */
export const toWallClock = (moment: Moment, timeZone: string) => formatTime(moment, timeZone).replace(" ", "T");

export function formatDuration(seconds: number): string {
  if (seconds < 0.9995) return `${Math.round(Math.max(seconds, 0) * 1000)}ms`;
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const [d, h, m, s] = [
    Math.floor(whole / 86400),
    Math.floor(whole / 3600) % 24,
    Math.floor(whole / 60) % 60,
    whole % 60,
  ];
  return d ? `${d}d ${h}h` : h ? `${h}h ${m}m` : m ? `${m}m ${s}s` : `${s}s`;
}

export function formatRelative(moment: Moment, now: number): string {
  const ahead = (new Date(moment).getTime() - now) / 1000;
  const size = Math.abs(ahead);
  if (size < 60) return ahead > 2 ? `in ${Math.round(size)}s` : "just now";
  const [unit, name] = size < 3600 ? [60, "m"] : size < 2 * 86400 ? [3600, "h"] : [86400, "d"];
  return ahead > 0 ? `in ${Math.floor(size / unit)}${name}` : `${Math.floor(size / unit)}${name} ago`;
}

const clock = store(Date.now());
const stopped = store(0);
setInterval(() => clock.set(Date.now()), 1000);

/** The time, anew each second while `ticking`. */
export const useNow = (ticking = true) => useStore(ticking ? clock : stopped);
