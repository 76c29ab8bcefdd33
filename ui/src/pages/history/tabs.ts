import { lazy } from "react";
import type { Tab } from "../../shell/registry";

export const tabs: Tab[] = [
  { scopes: ["dag"], id: "calendar", label: "Calendar", order: 40, view: lazy(() => import("./Calendar")) },
  { scopes: ["dag", "task"], id: "durations", label: "Durations", order: 45, view: lazy(() => import("./Durations")) },
  { scopes: ["dag", "run", "instance"], id: "code", label: "Code", order: 70, view: lazy(() => import("./Code")) },
  { scopes: ["dag", "task"], id: "docs", label: "Docs", order: 80, view: lazy(() => import("./Docs")) },
];
