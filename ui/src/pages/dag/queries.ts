/** What both the panel's head and its tabs read. */
import { useGet } from "../../api/hooks";
import type { Selection } from "../../shell/registry";
import { instanceParams, runParams } from "./selection";

export const RUN = "/api/v2/dags/{dag_id}/dagRuns/{dag_run_id}";
export const TASK = `${RUN}/taskInstances/{task_id}` as const;

export const useRun = (of: Selection, enabled = true) => useGet(RUN, runParams(of), { enabled });

export const useInstance = (of: Selection, enabled = true) =>
  useGet(`${TASK}/{map_index}`, instanceParams(of), { enabled });

export const useQuestion = (of: Selection, enabled = true) =>
  useGet(`${RUN}/hitlDetails`, instanceParams(of), { enabled });
