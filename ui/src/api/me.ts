/** Who is logged in, and what they may do. */
import type { Schema } from "./client";
import { useGet } from "./hooks";

type Me = Schema["Me"];
/** `can("edit", dagId)`, `can("delete", dagId)`, or `can("manage_resources")`. What it denies is not offered. */
export type Can = (ability: Me["can"][number] | "edit" | "delete", dagId?: string) => boolean;

export const useMe = () => useGet("/auth/me", {}, { topics: ["definitions", "audit"] });

export function useCan(): Can {
  const me = useMe().data;
  return (ability, dagId = "") => {
    if (!me) return false;
    if (ability !== "edit" && ability !== "delete") return me.can.includes(ability);
    const rights = ability === "edit" ? me.edit_dags : me.delete_dags;
    return rights.default !== rights.exceptions.includes(dagId);
  };
}
