import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { address, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge, Card, Empty, Loaded, Pager, SearchBox, Select, Table } from "../../design";
import { dagLink } from "../../lib/links";
import { Link, setSearch, useSearch } from "../../lib/router";
import { count } from "../../lib/text";

type Finding = Schema["Violation"];
const LEVELS = ["error", "warning", "note"];
const TONES = { error: "bad", warning: "warn", note: "info", off: undefined } as const;
const PAGE = 50;
const MOST_DAGS = 3;

export function Lint() {
  const report = useGet("/api/v2/lint", {}, { topics: ["definitions"] });
  return <Loaded query={report}>{(data) => "findings" in data && <Findings findings={data.findings} />}</Loaded>;
}

function Findings({ findings }: { findings: Finding[] }) {
  const search = useSearch();
  const [rule, text] = [search.get("rule") ?? "", search.get("q") ?? ""];
  const [wanted, setOffset] = useState(0);
  const rank = (one: Finding) => LEVELS.indexOf(one.level ?? "");
  const ranked = [...findings].sort((a, b) => rank(a) - rank(b));
  const counts = new Map<string, number>();
  for (const one of ranked) counts.set(one.rule, (counts.get(one.rule) ?? 0) + 1);
  const shown = ranked.filter(
    (one) =>
      (!rule || one.rule === rule) &&
      [one.file, ...Object.keys(one.dags ?? {})].some((name) => name.toLowerCase().includes(text.toLowerCase())),
  );
  const offset = wanted < shown.length ? wanted : 0;
  return (
    <div className="stack">
      <div className="row wrap">
        <SearchBox label="Find a file or DAG" value={text} onChange={(q) => setSearch({ q })} />
        <Select
          label="Rule"
          value={rule}
          options={[
            ["", `All rules (${count(findings.length)})`],
            ...[...counts].map(([name, total]) => [name, `${name} (${count(total)})`] as const),
          ]}
          onChange={(rule) => setSearch({ rule })}
        />
        <span className="grow" />
        {["csv", "sarif"].map((format) => (
          <a key={format} href={address("/api/v2/lint", { format, rule })} download={`lint.${format}`}>
            {format.toUpperCase()}
          </a>
        ))}
      </div>
      <Card flush>
        <Table
          label="Findings"
          rows={shown.slice(offset, offset + PAGE)}
          rowKey={(one) => `${one.file} ${one.line} ${one.rule} ${one.message}`}
          empty={<Empty icon={CircleCheck} title={findings.length ? "No finding matches" : "No findings"} />}
          columns={[
            { title: "Rule", cell: (one) => <Badge tone={TONES[one.level ?? "off"]}>{one.rule}</Badge> },
            { title: "Level", minor: true, cell: (one) => one.level },
            {
              title: "Finding and fix",
              kind: "main",
              cell: (one) => (
                <>
                  <div>{one.message}</div>
                  <div className="muted">{one.fix}</div>
                  <code>{`${one.file}:${one.line}`}</code>
                </>
              ),
            },
            { title: "DAGs", minor: true, cell: (one) => <Dags ids={Object.keys(one.dags ?? {})} /> },
          ]}
        />
        <Pager offset={offset} limit={PAGE} total={shown.length} onChange={setOffset} />
      </Card>
    </div>
  );
}

function Dags({ ids }: { ids: string[] }) {
  return (
    <>
      {ids.slice(0, MOST_DAGS).map((id) => (
        <div key={id}>
          <Link to={dagLink(id)}>{id}</Link>
        </div>
      ))}
      {ids.length > MOST_DAGS && <div className="muted">and {count(ids.length - MOST_DAGS)} more</div>}
    </>
  );
}
