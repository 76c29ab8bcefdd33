import { lazy } from "react";
import type { Tab } from "../../shell/registry";

const view = lazy(() => import("./CriticalPath").then((module) => ({ default: module.PathTab })));

export const tabs: Tab[] = [
  { scopes: ["run", "instance"], id: "critical-path", label: "Critical path", order: 45, view },
];
