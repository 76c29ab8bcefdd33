import type { Tab } from "../../shell/registry";
import { Backfills } from "./Backfills";
import { Events } from "./Events";
import { Overview } from "./Overview";
import { Runs } from "./Runs";

export const tabs: Tab[] = [
  { scopes: ["dag"], id: "overview", label: "Overview", order: 10, view: Overview },
  { scopes: ["dag"], id: "runs", label: "Runs", order: 20, view: Runs },
  { scopes: ["dag"], id: "backfills", label: "Backfills", order: 30, view: Backfills },
  { scopes: ["dag", "run"], id: "events", label: "Audit log", order: 90, view: Events },
];
