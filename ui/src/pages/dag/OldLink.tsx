/** Airflow 2's addresses, which live on in alerts and bookmarks. */
import { useGet } from "../../api/hooks";
import { Empty, Loaded } from "../../design";
import { dagLink } from "../../lib/links";
import { Link, queryString, Redirect, usePath, useSearch } from "../../lib/router";
import type { PageProps } from "../../shell/registry";
import { selectionLink } from "./selection";

const TABS: Record<string, string> = {
  gantt: "gantt",
  code: "code",
  calendar: "calendar",
  xcom: "xcom",
  task: "details",
  details: "details",
  "rendered-templates": "details",
};

export function OldLink({ params }: PageProps) {
  const [search, page] = [useSearch(), usePath().split("/").findLast(Boolean)!];
  const given = (name: string) => search.get(name) || undefined;
  // A plus sign that was not escaped arrives as a space.
  const dated = (name: string) => given(name)?.replace(/ (?=\d\d:\d\d$)/, "+");
  const [dagId, date, index] = [
    params.dagId ?? given("dag_id"),
    dated("execution_date"),
    Number(given("map_index") ?? -1),
  ];
  let runId = dated("dag_run_id") ?? dated("run_id");
  const byDate = !!dagId && !!date && !runId;
  const runs = useGet(
    "/api/v2/dags/{dag_id}/dagRuns",
    { dag_id: dagId!, logical_date_gte: date, logical_date_lte: date },
    { enabled: byDate },
  );

  if (!dagId) return <Redirect to="/dags" />;
  if (byDate) runId = runs.data?.dag_runs[0]?.dag_run_id;
  if (byDate && !runId)
    return (
      <Loaded query={runs}>
        {() => (
          <Empty title="That run is not here">
            <p>
              <Link to={dagLink(dagId)}>{dagId}</Link> has no run with the logical date {date}.
            </p>
          </Empty>
        )}
      </Loaded>
    );
  const tab = given("tab") ?? page;
  const to = selectionLink(
    { dagId, runId, taskId: given("task_id"), mapIndex: index >= 0 ? index : undefined },
    TABS[tab],
  );
  return <Redirect to={to + queryString({ view: tab === "graph" ? tab : null, try_number: given("try_number") })} />;
}
