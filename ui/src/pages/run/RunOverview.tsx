import { NoteEditor } from "../../actions/NoteEditor";
import { send } from "../../api/client";
import { Code, Facts, Loaded, Time } from "../../design";
import { sentence } from "../../lib/text";
import type { Selection } from "../../shell/registry";
import { RUN, useRun } from "../dag/queries";
import { runParams } from "../dag/selection";
import { RecentFailures } from "../task/Instances";

export function RunOverview(of: Selection) {
  return (
    <Loaded query={useRun(of)}>
      {(run) => (
        <div className="pad stack">
          <RecentFailures {...of} />
          <Facts
            facts={{
              "Logical date": run.logical_date ? <Time at={run.logical_date} /> : "None",
              "Data interval": run.data_interval_start && run.data_interval_start !== run.data_interval_end && (
                <>
                  <Time at={run.data_interval_start} /> to <Time at={run.data_interval_end} />
                </>
              ),
              "Run after": <Time at={run.run_after} />,
              Queued: run.queued_at && <Time at={run.queued_at} />,
              Started: run.start_date && <Time at={run.start_date} />,
              Ended: run.end_date && <Time at={run.end_date} />,
              "Triggered by": run.triggering_user_name ?? sentence(run.triggered_by),
              "DAG version": run.dag_versions.at(-1)?.version_number,
              Configuration: Object.keys(run.conf).length > 0 && <Code value={run.conf} />,
            }}
          />
          <NoteEditor dagId={of.dagId} note={run.note} save={(note) => send("patch", RUN, runParams(of), { note })} />
        </div>
      )}
    </Loaded>
  );
}
