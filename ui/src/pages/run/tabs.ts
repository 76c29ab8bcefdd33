import type { Tab } from "../../shell/registry";
import { Gantt } from "./Gantt";
import { RunOverview } from "./RunOverview";

export const tabs: Tab[] = [
  { scopes: ["run"], id: "overview", label: "Overview", order: 10, view: RunOverview },
  { scopes: ["run"], id: "gantt", label: "Gantt", order: 30, view: Gantt },
];
