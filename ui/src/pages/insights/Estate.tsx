import { address, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge, Card, Loaded, Note } from "../../design";
import { Flow } from "../../design/Flow";
import { Link, navigate, queryString, useSearch } from "../../lib/router";
import { plural, sentence } from "../../lib/text";
import { EstateMap, sourcesOf } from "./EstateMap";
import { DagPicker, Place, Section } from "./shared";

const PATH = "/api/v2/insights/estate";
const MOST_NODES = 40;
const estateLink = (dag_id: string) => `/insights/estate${queryString({ dag_id })}`;
const choose = (dagId: string) => navigate(estateLink(dagId));
const near = (dag: string, task?: string | null) => <Place dag={dag} task={task} to={estateLink(dag)} />;

export function Estate() {
  const dag_id = useSearch().get("dag_id") ?? "";
  const query = useGet(PATH, { dag_id }, { keep: true, topics: ["definitions"] });
  const csv = (section: string) => address(PATH, { dag_id, format: "csv", section });
  const concerns = (...ids: string[]) => !dag_id || ids.includes(dag_id);
  return (
    <Loaded query={query}>
      {(estate) => (
        <>
          {estate.notes.map((note) => (
            <Note key={note}>{note}</Note>
          ))}
          <Card
            title={dag_id ? <Place dag={dag_id} /> : plural(estate.dags.length, "DAG")}
            actions={<DagPicker value={dag_id} onChange={choose} />}
            className="insight"
            flush={!!dag_id}
          >
            {dag_id ? <Ties estate={estate} focus={dag_id} /> : <EstateMap estate={estate} onChoose={choose} />}
          </Card>
          <Section
            title="Problems"
            rows={estate.problems.filter((problem) => concerns(...problem.dag_ids))}
            csv={csv("problems")}
            columns={[
              { title: "Kind", cell: (p) => <Badge tone="bad">{sentence(p.kind)}</Badge> },
              {
                title: "Problem",
                kind: "main",
                cell: (p) => (
                  <div className="finding">
                    <b>{near(p.dag_id, p.task_id)}</b>
                    {p.text}
                  </div>
                ),
              },
            ]}
          />
          <Section
            title={dag_id ? "Downstream" : "Downstream of the latest failures"}
            rows={estate.downstream}
            csv={csv("downstream")}
            columns={[
              !dag_id && { title: "Failed", cell: (a) => near(a.origin_dag_id, a.origin_task_ids.join(", ")) },
              { title: "Holds up", kind: "main", cell: (a) => near(a.dag_id) },
              { title: "Through", cell: (a) => sentence(a.kind) },
              { title: "Steps away", kind: "end", cell: (a) => a.hops },
            ]}
          />
          <Section
            title="Dependencies"
            rows={estate.edges.filter((edge) => concerns(edge.source_dag_id, edge.target_dag_id))}
            csv={csv("edges")}
            columns={[
              { title: "From", cell: (e) => near(e.source_dag_id, e.source_task_id) },
              { title: "Through", kind: "main", cell: (e) => `${sentence(e.kind)} ${e.via ?? ""}` },
              { title: "To", cell: (e) => near(e.target_dag_id, e.target_task_id) },
            ]}
          />
          <Section
            title="Tables"
            rows={estate.tables.filter(
              (table) => !dag_id || [...table.writers, ...table.readers].some((task) => task.startsWith(`${dag_id}.`)),
            )}
            csv={csv("tables")}
            columns={[
              { title: "Table", cell: (table) => <code>{table.name}</code> },
              { title: "Written by", kind: "main", cell: (table) => table.writers.join(", ") },
              {
                title: "Readers",
                kind: "end",
                cell: (t) => <span title={t.readers.join("\n")}>{t.readers.length}</span>,
              },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}

/** The nearest DAGs upstream and downstream of one. */
function Ties({ estate, focus }: { estate: Schema["Estate"]; focus: string }) {
  const sources = sourcesOf(estate);
  const [up, down] = [new Set([focus]), new Set([focus])];
  for (const id of up) for (const source of sources.get(id) ?? []) if (up.size < MOST_NODES / 2) up.add(source);
  for (const id of down) for (const [to, some] of sources) if (some.has(id) && down.size < MOST_NODES / 2) down.add(to);
  const isShown = (id: string) => up.has(id) || down.has(id);
  const ties = new Map<string, { from: string; to: string; kinds: Set<string> }>();
  for (const { source_dag_id: from, target_dag_id: to, kind } of estate.edges) {
    const key = `${from} ${to}`;
    if (kind === "result" || from === to || !isShown(from) || !isShown(to)) continue;
    ties.set(key, { from, to, kinds: (ties.get(key)?.kinds ?? new Set<string>()).add(kind) });
  }
  const nodes = estate.dags
    .filter((dag) => isShown(dag.dag_id))
    .map((dag) => ({
      id: dag.dag_id,
      width: 220,
      height: 46,
      content: (
        <Link
          className="node"
          to={estateLink(dag.dag_id)}
          data-state={dag.last_state}
          aria-current={dag.dag_id === focus || undefined}
        >
          <b className="clip">{dag.dag_id}</b>
          <small className="muted clip">{dag.schedule ?? "Triggered"}</small>
        </Link>
      ),
    }));
  const edges = [...ties.values()].map(({ from, to, kinds }) => {
    const kind = kinds.size === 1 && kinds.has("table") ? ("dashed" as const) : undefined;
    return { from, to, label: [...kinds].join(", "), kind };
  });
  return <Flow label={`What ${focus} is tied to`} nodes={nodes} edges={edges} focus={focus} />;
}
