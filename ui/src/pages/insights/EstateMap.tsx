/** Every DAG as a dot, below those that it depends on. */
import { useMemo, useState } from "react";
import type { Schema } from "../../api/client";

type Estate = Schema["Estate"];
const [WIDTH, ROW, MARGIN] = [1400, 84, 18];

/** For each DAG, those that it depends on directly. */
export function sourcesOf(estate: Estate) {
  const sources = new Map(estate.dags.map((dag) => [dag.dag_id, new Set<string>()]));
  for (const edge of estate.edges) if (edge.kind !== "result") sources.get(edge.target_dag_id)?.add(edge.source_dag_id);
  return sources;
}

function arrange(sources: Map<string, Set<string>>) {
  const rows: string[][] = [];
  const depths = new Map<string, number>();
  function depthOf(id: string): number {
    if (depths.has(id)) return depths.get(id)!;
    depths.set(id, -1); // An edge that closes a cycle then counts for nothing.
    const depth = 1 + Math.max(-1, ...[...sources.get(id)!].map(depthOf));
    depths.set(id, depth);
    (rows[depth] ??= []).push(id);
    return depth;
  }
  for (const id of [...sources.keys()].reverse()) depthOf(id);
  const places = new Map<string, [number, number]>();
  for (const [depth, row] of rows.entries()) {
    // Each is as near to the middle of its sources as the others in its row allow.
    const gap = Math.min(14, (WIDTH - 2 * MARGIN) / row.length);
    const wanted = row.map((id, n) => {
      const above = [...sources.get(id)!].flatMap((source) => places.get(source)?.[0] ?? []);
      const even = MARGIN + ((n + 0.5) * (WIDTH - 2 * MARGIN)) / row.length;
      return { id, x: above.length ? above.reduce((sum, x) => sum + x) / above.length : even };
    });
    let x = MARGIN - gap;
    for (const [n, each] of wanted.sort((a, b) => a.x - b.x).entries()) {
      x = Math.min(Math.max(each.x, x + gap), WIDTH - MARGIN - (row.length - 1 - n) * gap);
      places.set(each.id, [x, MARGIN + depth * Math.min(ROW, 600 / rows.length)]);
    }
  }
  return { places, height: 2 * MARGIN + (rows.length - 1) * Math.min(ROW, 600 / rows.length) };
}

export function EstateMap({ estate, onChoose }: { estate: Estate; onChoose: (dagId: string) => void }) {
  const sources = useMemo(() => sourcesOf(estate), [estate]);
  const { places, height } = useMemo(() => arrange(sources), [sources]);
  const [pointed, point] = useState<string>();
  const troubled = new Set(estate.problems.map((problem) => problem.dag_id));
  return (
    <>
      <svg className="estate-map" role="img" aria-label="A map of all DAGs" viewBox={`0 0 ${WIDTH} ${height}`}>
        {[...sources].flatMap(([to, some]) =>
          [...some].map((from) => {
            const [[x1, y1], [x2, y2]] = [places.get(from)!, places.get(to)!];
            const d = `M${x1} ${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;
            return <path key={`${from} ${to}`} d={d} data-lit={from === pointed || to === pointed} />;
          }),
        )}
        {estate.dags.map(({ dag_id, last_state }) => (
          <circle
            key={dag_id}
            cx={places.get(dag_id)![0]}
            cy={places.get(dag_id)![1]}
            r={troubled.has(dag_id) ? 6 : 4.5}
            data-state={last_state ?? "none"}
            data-troubled={troubled.has(dag_id)}
            onPointerEnter={() => point(dag_id)}
            onPointerLeave={() => point(undefined)}
            onClick={() => onChoose(dag_id)}
          />
        ))}
      </svg>
      <small className="muted">
        {pointed ??
          "A dot has the colour of its DAG's last run, and a ring if it has a problem. Choose one to see its ties."}
      </small>
    </>
  );
}
