import { Settings } from "lucide-react";
import { lazy } from "react";
import type { PageRoute } from "../../shell/registry";
import { SECTIONS } from "./sections";

const page = lazy(() => import("./Admin"));

export const routes: PageRoute[] = [
  { path: "/admin/*", page, nav: { label: "Admin", icon: Settings, order: 50 } },
  ...SECTIONS.map(({ id, label, allowed }) => ({ path: `/admin/${id}`, page, command: label, allowed })),
  { path: "/account", page: lazy(() => import("./Account")), command: "Account" },
];
