/** All DAGs, read once and then kept current row by row. */
import { get, type Schema } from "./client";
import { queries, useGet } from "./hooks";

export const DAG_LIST = ["/ui/dags", {}] as const;
// More than these are cheaper to read with the rest, and might not fit in an address.
const MOST_ROWS = 40;

export const useDagList = () => useGet(...DAG_LIST);

export async function patchDagList(changed: Set<string>): Promise<boolean> {
  if (changed.size > MOST_ROWS) return false;
  const { dags } = await get("/ui/dags", { dag_id: [...changed] });
  const fresh = new Map(dags.map((dag) => [dag.dag_id, dag]));
  queries.setQueryData<Schema["DagList"]>(
    DAG_LIST,
    (list) => list && { dags: list.dags.map((dag) => fresh.get(dag.dag_id) ?? dag) },
  );
  return true;
}
