/** Who is logged in, and what they may do. */
import { useQuery } from "@tanstack/react-query";
import { get, type Schema, session } from "./client";
import { queries } from "./hooks";

type Me = Schema["Me"];
/** `can("edit", dagId)`, `can("delete", dagId)`, or `can("manage_resources")`. What it denies is not offered. */
export type Can = (ability: Me["can"][number] | "edit" | "delete", dagId?: string) => boolean;

export const LOGIN = ["/auth/methods", {}] as const;

/** A user whose session has ended is kept, so that the page stays as it is behind the form to log in again. */
async function readLogin() {
  const login = await get(...LOGIN);
  const before = queries.getQueryData<typeof login>(LOGIN)?.user;
  if (login.user || !before) return login;
  session.dispatchEvent(new Event("refused"));
  return { ...login, user: before };
}

export const useLogin = () =>
  useQuery({ queryKey: LOGIN, queryFn: readLogin, meta: { topics: ["definitions", "audit"] } });

export const useMe = () => ({ data: useLogin().data?.user });

export function useCan(): Can {
  const me = useMe().data;
  return (ability, dagId = "") => {
    if (!me) return false;
    if (ability !== "edit" && ability !== "delete") return me.can.includes(ability);
    const rights = ability === "edit" ? me.edit_dags : me.delete_dags;
    return rights.default !== rights.exceptions.includes(dagId);
  };
}
