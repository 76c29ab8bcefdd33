/** The code of a version, or how it differs from another's. */
import "./history.css";
import { structuredPatch } from "diff";
import { FileX } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge, Button, CopyButton, Empty, Loaded, Select } from "../../design";
import { setSearch, useSearch } from "../../lib/router";
import { plural } from "../../lib/text";
import { formatTime, useZone } from "../../lib/time";
import type { Selection } from "../../shell/registry";
import { highlight } from "./highlight";

type Source = Schema["SourceFiles"];
const CODE = "/ui/dags/{dag_id}/code";
const AT_ONCE = 3000;

export default function Code({ dagId: dag_id, runId }: Selection) {
  const [search, zone] = [useSearch(), useZone()];
  const [version, against] = ["version", "against"].map((key) => Number(search.get(key)) || undefined);
  const file = search.get("file") ?? undefined;
  const query = useGet(
    CODE,
    { dag_id, dag_run_id: runId, version_number: runId ? undefined : version, file },
    { keep: true },
  );
  const other = useGet(
    CODE,
    { dag_id, version_number: against, file },
    { enabled: !!against, topics: ["definitions"] },
  );
  const listed = useGet(
    "/api/v2/dags/{dag_id}/dagVersions",
    { dag_id, order_by: ["-version_number"], limit: 100 },
    { topics: ["definitions"] },
  ).data?.dag_versions;
  const versions = (listed ?? []).map(
    (each) =>
      [
        String(each.version_number),
        `v${each.version_number} · ${formatTime(each.created_at, zone).slice(0, 16)}`,
      ] as const,
  );

  function page(source: Source) {
    const number = String(source.version_number);
    const others = against ? other.data?.files : undefined;
    const files = Object.keys({ ...source.files, ...others }).map(
      (name) =>
        [
          name,
          name.replace(/^dags\//, "") + (others && others[name] !== source.files[name] ? " (changed)" : ""),
        ] as const,
    );
    const comparisons = versions
      .filter(([each]) => each !== number)
      .map(([each, text]) => [each, `Compare with ${text}`] as const);
    return (
      <>
        <div className="row wrap source-tools">
          {runId || !versions.some(([each]) => each === number) ? (
            <Badge>{runId ? `As it was for this run: v${number}` : `v${number}`}</Badge>
          ) : (
            <Select
              label="Version"
              value={number}
              options={versions}
              onChange={(to) => setSearch({ version: to, against: null })}
            />
          )}
          {comparisons.length > 0 && (
            <Select
              label="Compare with"
              value={String(against ?? "")}
              options={[["", "No comparison"], ...comparisons]}
              onChange={(to) => setSearch({ against: to })}
            />
          )}
          {files.length > 1 ? (
            <Select label="File" value={source.file} options={files} onChange={(to) => setSearch({ file: to })} />
          ) : (
            <code className="muted">{files[0]?.[1]}</code>
          )}
          <span className="grow" />
          {source.content && <CopyButton text={source.content} label="Copy the file" />}
        </div>
        {against ? (
          <Loaded query={other}>
            {(them) =>
              them.version_number < source.version_number ? (
                <Diff old={them} now={source} />
              ) : (
                <Diff old={source} now={them} />
              )
            }
          </Loaded>
        ) : (
          <Listing source={source} />
        )}
      </>
    );
  }
  return <Loaded query={query}>{page}</Loaded>;
}

interface Row {
  numbers: (number | undefined)[];
  sign?: string;
  text: ReactNode;
}

function Listing({ source: { file, content } }: { source: Source }) {
  const rows = useMemo(
    () => highlight(file, content ?? "").map((text, n) => ({ numbers: [n + 1], text })),
    [file, content],
  );
  return content === null ? (
    <Empty icon={FileX} title="This version has no such file" />
  ) : (
    <Rows label={file} rows={rows} />
  );
}

function Diff({ old, now }: { old: Source; now: Source }) {
  const rows = useMemo(() => {
    const [before, after] = [old, now].map(({ file, content }) => highlight(file, content ?? ""));
    return structuredPatch("", "", old.content ?? "", now.content ?? "", "", "", { timeout: 2000 })
      ?.hunks.flatMap((hunk) => {
        let [a, b] = [hunk.oldStart, hunk.newStart];
        const lines = hunk.lines
          .filter((line) => line[0] !== "\\")
          .map(([sign]): Row => {
            const text = sign === "-" ? before![a - 1] : after![b - 1];
            return { sign, text, numbers: [sign === "+" ? undefined : a++, sign === "-" ? undefined : b++] };
          });
        return [{ sign: "…", numbers: [undefined, undefined], text: "" }, ...lines];
      })
      .slice(1);
  }, [old, now]);
  const span = `v${old.version_number} to v${now.version_number}`;
  if (rows?.length) return <Rows label={`Changes from ${span}`} rows={rows} />;
  return rows ? (
    <Empty title={`This file is the same from ${span}`}>
      What changed is another file, or data that the DAG reads.
    </Empty>
  ) : (
    <Empty title="These differ too much to compare">Open each version by itself.</Empty>
  );
}

function Rows({ label, rows }: { label: string; rows: Row[] }) {
  const [most, setMost] = useState(AT_ONCE);
  return (
    <div className="source" role="group" aria-label={label} tabIndex={0}>
      <pre>
        {rows.slice(0, most).map(({ numbers, sign, text }, n) => (
          <span key={n} data-tone={sign === "+" ? "good" : sign === "-" ? "bad" : undefined}>
            {numbers.map((number, side) => (
              <i key={side} data-text={number} />
            ))}
            {sign && <b data-text={sign} />}
            {text}
            {"\n"}
          </span>
        ))}
      </pre>
      {rows.length > most && (
        <div className="pad">
          <Button onClick={() => setMost(most * 4)}>Show more of the other {plural(rows.length - most, "line")}</Button>
        </div>
      )}
    </div>
  );
}
