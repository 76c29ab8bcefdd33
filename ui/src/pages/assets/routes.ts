import { Database } from "lucide-react";
import { lazy } from "react";
import type { PageRoute } from "../../shell/registry";

export const routes: PageRoute[] = [
  { path: "/assets", page: lazy(() => import("./Assets")), nav: { label: "Assets", icon: Database, order: 30 } },
  { path: "/assets/:assetId", page: lazy(() => import("./Asset")) },
];
