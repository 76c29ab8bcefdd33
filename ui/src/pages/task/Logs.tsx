/** A try's log. It opens at the error if the try failed, and otherwise at the end, which it follows. */
import "./log.css";
import { ArrowDownToLine, ArrowUpToLine, CircleAlert, Download, ScrollText, WrapText } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import { address, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Button, Empty, Loaded, SearchBox, Segmented, Select, StateIcon, stateName, toast } from "../../design";
import { useDebounced, useKey } from "../../lib/hooks";
import { setSearch, useSearch } from "../../lib/router";
import { preference, useStore } from "../../lib/store";
import type { Selection } from "../../shell/registry";
import { TASK, useInstance } from "../dag/queries";
import { instanceParams } from "../dag/selection";
import { LogLines } from "./LogLines";
import { LOG, type LogParams, LogReader } from "./LogReader";

const LEVELS = [
  ["", "All levels"],
  ["info", "Info and up"],
  ["warning", "Warnings and up"],
  ["error", "Errors"],
] as const;
const WRITING = new Set(["queued", "running", "deferred", "up_for_reschedule", "awaiting_input"]);
const WAITING = new Set(["none", "scheduled", "up_for_retry", "restarting"]);
const MOST_BUTTONS = 4;
const wrapping = preference<"on" | "off">("wrapLogs", "on");

export function Logs(of: Selection) {
  return (
    <Loaded query={useInstance(of)}>
      {(instance) =>
        instance.try_number ? (
          <Log of={of} instance={instance} />
        ) : (
          <Empty icon={ScrollText} title="No log">
            This task has not run.
          </Empty>
        )
      }
    </Loaded>
  );
}

function Log({ of, instance }: { of: Selection; instance: Schema["Instance"] }) {
  const search = useSearch();
  const { dag_id, dag_run_id, task_id, map_index } = instanceParams(of);
  // A retry is numbered before it begins.
  const usual = instance.state === "up_for_retry" ? Math.max(instance.try_number - 1, 1) : instance.try_number;
  const try_number = Math.min(Number(search.get("try_number")) || usual, instance.try_number);
  const [text, level, line] = [search.get("search") ?? "", search.get("level") ?? "", search.get("line")];
  const settled = useDebounced(text, 250);
  const contains = text && settled;
  const isLatest = try_number === instance.try_number;
  const begun = !isLatest || !WAITING.has(instance.state ?? "none");
  const wrap = useStore(wrapping) === "on";

  const reader = useMemo(
    () =>
      new LogReader({
        dag_id,
        dag_run_id,
        task_id,
        map_index,
        try_number,
        contains,
        level: (level || undefined) as LogParams["level"],
      }),
    [dag_id, dag_run_id, task_id, map_index, try_number, contains, level],
  );
  // Once the try has begun, a change of state does not move its log.
  const failed = useRef(false);
  failed.current = !isLatest || instance.state === "failed" || instance.state === "up_for_retry";
  useEffect(() => {
    void reader.open(line ? { line: Number(line) } : contains || level ? "start" : failed.current ? "error" : "end");
    return () => reader.stop();
  }, [reader, line, contains, level, begun]);

  const nextError = () => void reader.nextError().then((found) => found || toast("There is no error in this log"));
  useKey("e", nextError);
  return (
    <div className="log">
      <div className="toolbar row wrap">
        {instance.try_number > 1 && <Tries of={of} latest={instance.try_number} usual={usual} shown={try_number} />}
        <SearchBox label="Search the log" value={text} onChange={(search) => setSearch({ search, line: null })} />
        <Select<string>
          label="Level"
          value={level}
          options={LEVELS}
          onChange={(level) => setSearch({ level, line: null })}
        />
        <span className="grow" />
        <span className="row">
          <Button kind="quiet" icon={CircleAlert} label="Next error" onClick={nextError} />
          <Button kind="quiet" icon={ArrowUpToLine} label="Go to the start" onClick={() => void reader.open("start")} />
          <Button kind="quiet" icon={ArrowDownToLine} label="Go to the end" onClick={() => void reader.open("end")} />
          <Button
            kind="quiet"
            icon={WrapText}
            label="Wrap lines"
            aria-pressed={wrap}
            onClick={() => wrapping.set(wrap ? "off" : "on")}
          />
          <a
            className="button quiet square"
            href={address(`${LOG}/download`, { ...instanceParams(of), try_number })}
            aria-label="Download"
            title="Download"
            download
          >
            <Download />
          </a>
        </span>
      </div>
      {begun ? (
        <LogLines
          reader={reader}
          search={contains}
          filtered={!!(contains || level)}
          wrap={wrap}
          live={isLatest && WRITING.has(instance.state ?? "")}
          tryNumber={try_number}
        />
      ) : (
        <Empty icon={ScrollText} title={`Try ${try_number} has not begun`}>
          Its log appears here when it does.
        </Empty>
      )}
    </div>
  );
}

function Tries({ of, latest, usual, shown }: { of: Selection; latest: number; usual: number; shown: number }) {
  const tries = useGet(`${TASK}/{map_index}/tries`, instanceParams(of)).data?.task_instances;
  const all = Array.from({ length: latest }, (_, n) => ({
    number: String(n + 1),
    state: tries?.find((each) => each.try_number === n + 1)?.state,
  }));
  // Without a number in the address, the view moves on to each new try.
  const props = {
    label: "Try",
    value: String(shown),
    onChange: (number: string) => setSearch({ try_number: number === String(usual) ? null : number, line: null }),
  };
  if (latest > MOST_BUTTONS)
    return (
      <Select
        {...props}
        options={all.map(({ number, state }) => [number, `Try ${number}${state ? `: ${stateName(state)}` : ""}`])}
      />
    );
  return (
    <Segmented
      {...props}
      options={all.map(({ number, state }) => [
        number,
        <>
          <StateIcon state={state} />
          <span className="unseen">Try</span> {number}
        </>,
      ])}
    />
  );
}
