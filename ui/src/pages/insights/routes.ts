import { ChartNoAxesCombined } from "lucide-react";
import { lazy } from "react";
import type { PageRoute } from "../../shell/registry";

export const routes: PageRoute[] = [
  {
    path: "/insights/*",
    page: lazy(() => import("./Insights")),
    nav: { label: "Insights", icon: ChartNoAxesCombined, order: 40 },
  },
];
