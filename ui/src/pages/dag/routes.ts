import type { PageRoute } from "../../shell/registry";
import { DagPage } from "./DagPage";
import { OldLink } from "./OldLink";

const AIRFLOW_2 = [
  "/dags/:dagId/grid",
  "/dags/:dagId/graph",
  "/grid",
  "/tree",
  "/graph",
  "/gantt",
  "/code",
  "/log",
  "/task",
  "/xcom",
  "/rendered-templates",
];

export const routes: PageRoute[] = [
  ...AIRFLOW_2.map((path) => ({ path, page: OldLink })),
  { path: "/dags/:dagId/*", page: DagPage },
];
