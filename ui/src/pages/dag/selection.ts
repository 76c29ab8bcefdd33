/** Between the address of a DAG's page and what is selected on it. */
import { useCallback } from "react";
import { dagLink, runLink } from "../../lib/links";
import { match, queryString, useSearch } from "../../lib/router";
import type { Selection } from "../../shell/registry";

const FORMS = ["runs/:runId/", ""].flatMap((run) =>
  ["tasks/group/:groupId/*", "tasks/:taskId/mapped/:index/*", "tasks/:taskId/*", "*"].map((task) => run + task),
);

export function parse(dagId: string, path: string): { selection: Selection; tab: string } {
  const { runId, taskId, groupId, index = "", rest = "" } = FORMS.map((form) => match(form, path)).find(Boolean)!;
  return {
    selection: { dagId, runId, taskId, groupId, mapIndex: /^\d+$/.test(index) ? Number(index) : undefined },
    tab: rest,
  };
}

export function selectionLink({ dagId, runId, taskId, groupId, mapIndex }: Selection, tab?: string): string {
  const parts = [
    runId ? runLink(dagId, runId) : dagLink(dagId),
    groupId ? `tasks/group/${encodeURIComponent(groupId)}` : taskId && `tasks/${encodeURIComponent(taskId)}`,
    mapIndex !== undefined && mapIndex >= 0 && `mapped/${mapIndex}`,
    tab,
  ];
  return parts.filter(Boolean).join("/");
}

/** The part of the query that says how the grid or graph is shown, which outlasts a selection. */
export function useKeptSearch(): string {
  const search = useSearch();
  return queryString(
    Object.fromEntries(["view", "limit", "offset", "run_state", "run_type"].map((name) => [name, search.get(name)])),
  );
}

export type LinkTo = (selection: Selection, tab?: string) => string;

export function useLinkTo(): LinkTo {
  const kept = useKeptSearch();
  return useCallback((selection, tab) => selectionLink(selection, tab) + kept, [kept]);
}

/** A selection within a run, as the API's parameters. */
export const runParams = ({ dagId, runId }: Selection) => ({ dag_id: dagId, dag_run_id: runId! });
export const instanceParams = (of: Selection) => ({
  ...runParams(of),
  task_id: of.taskId!,
  map_index: of.mapIndex ?? -1,
});
