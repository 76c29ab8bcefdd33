import { Workflow } from "lucide-react";
import type { PageRoute } from "../../shell/registry";
import { DagList } from "./DagList";

export const routes: PageRoute[] = [
  { path: "/dags", page: DagList, nav: { label: "DAGs", icon: Workflow, order: 20 } },
];
