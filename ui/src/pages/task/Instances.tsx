/** Lists of task instances. */
import { useGet } from "../../api/hooks";
import {
  Card,
  Duration,
  Empty,
  Loaded,
  Pager,
  Select,
  StateBadge,
  StateIcon,
  type State,
  stateName,
  STATES,
  Table,
  Time,
} from "../../design";
import { Link, setSearch, useSearch } from "../../lib/router";
import { count, instanceName } from "../../lib/text";
import type { Selection } from "../../shell/registry";
import { usePaging } from "../dag/paging";
import { RUN } from "../dag/queries";
import { useLinkTo } from "../dag/selection";

const LIST = `${RUN}/taskInstances` as const;
const FILTER = [["", "Any state"] as const, ...STATES.map((state) => [state, stateName(state)] as const)];

export function Instances({ dagId, runId, taskId, groupId }: Selection) {
  const [linkTo, state, { page, pager }] = [useLinkTo(), useSearch().get("state") ?? "", usePaging()];
  const scope = { dag_id: dagId, dag_run_id: runId ?? "~", task_id: taskId, task_group_id: groupId };
  const list = useGet(
    LIST,
    {
      ...scope,
      state: [state as State],
      order_by: runId ? ["task_id", "map_index"] : ["-run_after", "map_index"],
      ...page,
    },
    { keep: true },
  );
  return (
    <>
      <div className="toolbar row">
        <Select<string>
          label="State"
          value={state}
          options={FILTER}
          onChange={(state) => setSearch({ state, from: null })}
        />
      </div>
      <Loaded query={list}>
        {({ task_instances, total_entries }) => (
          <div>
            <Table
              label="Task instances"
              rows={task_instances}
              rowKey={(each) => each.id}
              empty={<Empty title={state ? "None is in this state" : "No instances yet"} />}
              columns={[
                !runId && { title: "Run after", cell: (each) => <Time at={each.run_after} /> },
                {
                  title: "Task",
                  kind: "main",
                  cell: (each) => (
                    <Link
                      to={linkTo({ dagId, runId: each.dag_run_id, taskId: each.task_id, mapIndex: each.map_index })}
                      className="link"
                    >
                      {instanceName(each.task_id, each.map_index)}
                    </Link>
                  ),
                },
                { title: "State", cell: (each) => <StateBadge state={each.state} /> },
                !!runId && { title: "Started", minor: true, cell: (each) => <Time at={each.start_date} /> },
                { title: "Tries", kind: "end", minor: true, cell: (each) => each.try_number },
                {
                  title: "Duration",
                  kind: "end",
                  cell: (each) => (
                    <Duration seconds={each.duration} since={each.state === "running" ? each.start_date : null} />
                  ),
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

const MOST_FAILURES = 5;
const WEEK_MS = 7 * 864e5;

/** Of a run, or of a DAG's runs in the last week. Each leads to its log. */
export function RecentFailures({ dagId, runId }: Selection) {
  const linkTo = useLinkTo();
  const since = runId ? undefined : `${new Date(Date.now() - WEEK_MS).toISOString().slice(0, 10)}T00:00:00Z`;
  const list = useGet(LIST, {
    dag_id: dagId,
    dag_run_id: runId ?? "~",
    state: ["failed"],
    run_after_gte: since,
    order_by: ["-end_date"],
    limit: MOST_FAILURES,
  }).data;
  if (!list?.total_entries) return null;
  return (
    <Card
      flush
      title={runId ? "Failed tasks" : "Failures this week"}
      actions={
        list.total_entries > MOST_FAILURES && (
          <small>
            The last {MOST_FAILURES} of {count(list.total_entries)}
          </small>
        )
      }
    >
      {list.task_instances.map((each) => (
        <Link
          key={each.id}
          to={linkTo({ dagId, runId: each.dag_run_id, taskId: each.task_id, mapIndex: each.map_index })}
          className="item"
        >
          <StateIcon state="failed" />
          <div className="grow">
            <strong className="clip">{instanceName(each.task_id, each.map_index)}</strong>
            <span className="mono muted clamp">{each.reason}</span>
          </div>
          <small>
            <Time at={each.end_date} relative />
          </small>
        </Link>
      ))}
    </Card>
  );
}
