import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Duration, Empty, Loaded, Pager, SearchBox, Segmented, StateBadge, Table, Time } from "../../design";
import { useDebounced } from "../../lib/hooks";
import { Link, setSearch, useSearch } from "../../lib/router";
import { sentence } from "../../lib/text";
import type { Selection } from "../../shell/registry";
import { usePaging } from "./paging";
import { useLinkTo } from "./selection";

const STATES = ["", "failed", "running", "queued", "success"].map(
  (state) => [state, sentence(state || "all")] as const,
);

export function Runs({ dagId }: Selection) {
  const [search, linkTo, { page, pager }] = [useSearch(), useLinkTo(), usePaging()];
  const [state, text] = [search.get("state") ?? "", search.get("search") ?? ""];
  const filters = { state: [state as Schema["Run"]["state"]], run_id_pattern: useDebounced(text) };
  const runs = useGet(
    "/api/v2/dags/{dag_id}/dagRuns",
    { dag_id: dagId, order_by: ["-run_after"], ...filters, ...page },
    { keep: true },
  );
  return (
    <>
      <div className="toolbar row wrap">
        <Segmented
          label="State"
          value={state}
          options={STATES}
          onChange={(state) => setSearch({ state, from: null })}
        />
        <SearchBox
          label="Search run IDs"
          shortcut={false}
          value={text}
          onChange={(search) => setSearch({ search, from: null })}
        />
      </div>
      <Loaded query={runs}>
        {({ dag_runs, total_entries }) => (
          <div>
            <Table
              label="Runs"
              rows={dag_runs}
              rowKey={(run) => run.dag_run_id}
              empty={
                state || text ? (
                  <Empty title="No run matches" />
                ) : (
                  <Empty title="No runs yet">Runs appear here once the DAG is triggered or its schedule is due.</Empty>
                )
              }
              columns={[
                {
                  title: "Run after",
                  cell: (run) => (
                    <Link to={linkTo({ dagId, runId: run.dag_run_id })} className="link" title={run.dag_run_id}>
                      <Time at={run.run_after} />
                    </Link>
                  ),
                },
                { title: "State", cell: (run) => <StateBadge state={run.state} /> },
                { title: "Type", minor: true, cell: (run) => sentence(run.run_type) },
                {
                  title: "Note",
                  kind: "main",
                  minor: true,
                  cell: (run) => <span className="muted clamp">{run.note}</span>,
                },
                {
                  title: "Duration",
                  kind: "end",
                  cell: (run) => <Duration seconds={run.duration} since={run.start_date} />,
                },
              ]}
            />
            <Pager {...pager} total={total_entries} />
          </div>
        )}
      </Loaded>
    </>
  );
}
