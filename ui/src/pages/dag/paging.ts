import { setSearch, useSearch } from "../../lib/router";

const LIMIT = 50;

/** The page of a tab's table, which is kept in the address: parameters for the API, and props for a `Pager`. */
export function usePaging() {
  const page = { limit: LIMIT, offset: Number(useSearch().get("from")) || 0 };
  return { page, pager: { ...page, onChange: (from: number) => setSearch({ from: from || null }) } };
}
