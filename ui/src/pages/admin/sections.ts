import type { Can } from "../../api/me";

const manages = (can: Can) => can("manage_resources");

export const SECTIONS = [
  { id: "connections", label: "Connections", allowed: manages },
  { id: "variables", label: "Variables", allowed: manages },
  { id: "pools", label: "Pools", allowed: (can: Can) => can("read_pools") },
  { id: "users", label: "Users", allowed: (can: Can) => can("manage_users") },
  { id: "keys", label: "API keys", allowed: () => true },
  { id: "audit", label: "Audit log", allowed: () => true },
  { id: "settings", label: "Settings", allowed: manages },
] as const;
