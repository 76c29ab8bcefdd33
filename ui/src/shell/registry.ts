/** Pages and tabs are found by their files: each folder of pages/ may have a routes.ts and a tabs.ts. */
import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";
import type { Can } from "../api/me";

export interface PageProps {
  params: Record<string, string | undefined>;
}

export interface PageRoute {
  /** Such as `/assets/:assetId` or `/admin/*`. */
  path: string;
  page: ComponentType<PageProps>;
  /** A place in the navigation bar. Home is 10 and DAGs 20. */
  nav?: { label: string; icon: LucideIcon; order: number };
  /** A name in the command palette, for a page without `nav`. */
  command?: string;
  /** Whether the bar and the palette offer it. */
  allowed?: (can: Can) => boolean;
}

/** What is selected on a DAG's page. */
export interface Selection {
  dagId: string;
  runId?: string;
  taskId?: string;
  groupId?: string;
  mapIndex?: number;
}

export type Scope = "dag" | "run" | "task" | "instance" | "mapped" | "group";

export interface Tab {
  /** "task" is a task over all runs, "instance" one in a run, and "mapped" all the indexes of one. */
  scopes: Scope[];
  /** The end of its address. The first tab of a scope is also shown without it. */
  id: string;
  label: string;
  order: number;
  /** It is put in a scrolling flex column without padding: wrap it in "pad stack", or let it grow. */
  view: ComponentType<Selection>;
  allowed?: (can: Can, dagId: string) => boolean;
}

export const ROUTES = Object.values(
  import.meta.glob<PageRoute[]>("../pages/*/routes.ts", { eager: true, import: "routes" }),
).flat();

export const TABS = Object.values(import.meta.glob<Tab[]>("../pages/*/tabs.ts", { eager: true, import: "tabs" }))
  .flat()
  .sort((a, b) => a.order - b.order);

/** The address of a route that needs no parameter. */
export const addressOf = (route: PageRoute) => route.path.replace(/\/\*$/, "");
