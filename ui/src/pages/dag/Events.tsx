import { useGet } from "../../api/hooks";
import { Empty, Loaded, Pager, Table, Time } from "../../design";
import { sentence } from "../../lib/text";
import type { Selection } from "../../shell/registry";
import { usePaging } from "./paging";

export function Events({ dagId, runId }: Selection) {
  const { page, pager } = usePaging();
  const events = useGet(
    "/api/v2/eventLogs",
    { dag_id: dagId, run_id: runId, order_by: ["-when"], ...page },
    { keep: true },
  );
  return (
    <Loaded query={events}>
      {({ event_logs, total_entries }) => (
        <div>
          <Table
            label="Audit log"
            rows={event_logs}
            rowKey={(event) => event.event_log_id}
            empty={
              <Empty title="Nobody has changed anything">Triggers, clears, marks and answers are recorded here.</Empty>
            }
            columns={[
              { title: "When", cell: (event) => <Time at={event.when} /> },
              { title: "Who", cell: (event) => event.owner },
              { title: "What", cell: (event) => sentence(event.event) },
              {
                title: "Details",
                kind: "main",
                minor: true,
                cell: (event) => (
                  <code className="muted">
                    {[!runId && event.run_id, event.task_id, event.extra].filter(Boolean).join(" ")}
                  </code>
                ),
              },
            ]}
          />
          <Pager {...pager} total={total_entries} />
        </div>
      )}
    </Loaded>
  );
}
