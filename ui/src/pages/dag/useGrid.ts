import { useMemo, useState } from "react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { isGone } from "../../design";
import { setSearch, useSearch } from "../../lib/router";
import type { Selection } from "../../shell/registry";
import { buildTree } from "./tree";

export const DEFAULT_RUNS = 25;
type Run = Schema["GridRun"];

/** The page of runs that the address asks for, or the one that holds the selected run. */
export function useGrid({ dagId, runId }: Selection) {
  const search = useSearch();
  const limit = Number(search.get("limit")) || DEFAULT_RUNS;
  const [sought, setSought] = useState({ runId, around: runId });
  const query = useGet(
    "/ui/dags/{dag_id}/grid",
    {
      dag_id: dagId,
      limit,
      offset: Number(search.get("offset")) || 0,
      state: (search.get("run_state") as Run["state"] | null) ?? undefined,
      run_type: (search.get("run_type") as Run["run_type"] | null) ?? undefined,
      around: sought.around,
    },
    { keep: true },
  );
  const grid = query.data;
  const run = grid?.runs.find((each) => each.run_id === runId);
  // Selecting a run that is in view asks for nothing. A run that is gone must not take the grid with it.
  if (sought.runId !== runId) setSought({ runId, around: run ? sought.around : runId });
  else if (sought.around && isGone(query.error)) setSought({ runId, around: undefined });

  const [tasks, groups] = [grid?.tasks, grid?.groups];
  const tree = useMemo(() => buildTree(tasks ?? [], groups ?? []), [tasks, groups]);
  function show(changes: Record<string, string | number | null>) {
    setSought({ runId, around: undefined });
    setSearch({ offset: null, ...changes });
  }
  return { query, grid, run, tree, limit, show };
}

export type GridState = ReturnType<typeof useGrid>;
