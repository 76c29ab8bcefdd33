import { useGet } from "../../api/hooks";
import { Facts, Loaded, Time } from "../../design";
import { safeHref } from "../../lib/links";
import type { Selection } from "../../shell/registry";
import { RecentFailures } from "../task/Instances";
import { Why } from "./Why";

export function Overview({ dagId }: Selection) {
  const details = useGet("/api/v2/dags/{dag_id}/details", { dag_id: dagId });
  return (
    <Loaded query={details}>
      {(dag) => (
        <div className="pad stack">
          {dag.description && <p>{dag.description}</p>}
          <Why of={{ dagId }} />
          <RecentFailures dagId={dagId} />
          <h3>Definition</h3>
          <Facts
            facts={{
              Schedule:
                [...new Set([dag.timetable_summary, dag.timetable_description].filter(Boolean))].join(" · ") || "None",
              "Time zone": dag.timezone,
              "Next run": dag.next_dagrun_run_after && <Time at={dag.next_dagrun_run_after} />,
              Starts: dag.start_date && <Time at={dag.start_date} />,
              Ends: dag.end_date && <Time at={dag.end_date} />,
              Catchup: dag.catchup ? "Yes" : "No",
              "At once": `${dag.max_active_runs} runs, ${dag.max_active_tasks} tasks`,
              Owners: dag.owners.length > 0 && (
                <span className="row wrap">
                  {dag.owners.map((owner) => (
                    <a key={owner} href={safeHref(dag.owner_links[owner])} target="_blank" rel="noreferrer">
                      {owner}
                    </a>
                  ))}
                </span>
              ),
              File: <code>{dag.relative_fileloc}</code>,
              Version: dag.latest_dag_version?.version_number,
              Parsed: <Time at={dag.last_parsed_time} relative />,
            }}
          />
        </div>
      )}
    </Loaded>
  );
}
