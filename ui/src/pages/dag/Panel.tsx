/** The right of a DAG's page: what is selected, what can be done to it, and its tabs. */
import { CheckCheck, ChevronRight, Play, RotateCcw, Trash2 } from "lucide-react";
import { Fragment, useState } from "react";
import { Clear, Mark } from "../../actions/Change";
import { Trigger } from "../../actions/Trigger";
import { send } from "../../api/client";
import { useCan } from "../../api/me";
import {
  Boundary,
  Button,
  Duration,
  FormDialog,
  Menu,
  Note,
  Spinner,
  StateBadge,
  StateCounts,
  Tabs,
  Time,
} from "../../design";
import { useKey } from "../../lib/hooks";
import { Link, navigate, Redirect, useSearch } from "../../lib/router";
import { instanceName, sentence } from "../../lib/text";
import { type Scope, type Selection, TABS } from "../../shell/registry";
import { useInstance, useQuestion, useRun } from "./queries";
import { runParams, selectionLink, useLinkTo } from "./selection";
import { countsIn, keyOf, stateIn } from "./tree";
import type { GridState } from "./useGrid";
import { Why } from "./Why";

type PanelProps = { selection: Selection; tab: string } & GridState;
// Airflow's names for tabs that are part of another here.
const ALIASES: Record<string, string> = { rendered_templates: "details", audit_log: "events" };

/** Undefined until the grid has told whether the task is mapped. */
function scopeOf({ selection: { runId, taskId, groupId, mapIndex }, query, run, tree }: PanelProps): Scope | undefined {
  if (groupId) return "group";
  if (!taskId) return runId ? "run" : "dag";
  if (!runId) return "task";
  if (mapIndex !== undefined) return "instance";
  if (query.isPending) return undefined;
  return (run ? Object.hasOwn(run.mapped, taskId) : tree.get(taskId)?.task?.is_mapped) ? "mapped" : "instance";
}

export function Panel(props: PanelProps) {
  const scope = scopeOf(props);
  return (
    <section className="panel" aria-label="Details">
      {scope ? <Selected key={selectionLink(props.selection)} {...props} scope={scope} /> : <Spinner />}
    </section>
  );
}

function Selected({ scope, ...props }: PanelProps & { scope: Scope }) {
  const { selection, grid, run: column, tree } = props;
  const { dagId, runId, taskId, groupId, mapIndex } = selection;
  const [can, linkTo] = [useCan(), useLinkTo()];
  const run = useRun(selection, !!runId).data;
  const instance = useInstance(selection, scope === "instance").data;
  const question = useQuestion(selection, scope === "instance").data?.hitl_details[0];

  const node = tree.get(keyOf(selection) ?? "");
  const counts =
    grid && column && scope !== "instance" ? countsIn(grid, column, node?.members ?? grid.tasks.keys()) : undefined;
  const whole = scope === "run" ? run : instance;
  const state = whole
    ? (whole.state ?? "none")
    : scope !== "instance" && grid && column && node
      ? stateIn(grid, column, node)
      : undefined;

  const offered = TABS.filter(
    (tab) =>
      tab.scopes.includes(scope) &&
      (tab.allowed?.(can, dagId) ?? true) &&
      (tab.id !== "required_actions" || question || props.tab === tab.id),
  );
  const wanted = (ALIASES[props.tab] ?? props.tab) || (state === "awaiting_input" && "required_actions");
  const current = offered.find((tab) => tab.id === wanted) ?? offered[0]!;
  const explained =
    state &&
    scope !== "group" &&
    !(scope === "instance" ? ["success", "running", "awaiting_input"] : ["success"]).includes(state);

  const crumbs: [string, Selection][] = [[dagId, { dagId }]];
  if (runId && scope !== "run") crumbs.push([runId, { dagId, runId }]);
  if (mapIndex !== undefined) crumbs.push([taskId!, { dagId, runId, taskId }]);
  const label =
    instance?.rendered_map_index && instance.rendered_map_index !== String(mapIndex)
      ? `${taskId}[${instance.rendered_map_index}]`
      : taskId && instanceName(taskId, mapIndex);

  // Links that a question's task has made name the index in the query.
  const asked = Number(useSearch().get("map_index") ?? -1);
  if (scope === "mapped" && asked >= 0)
    return <Redirect to={selectionLink({ ...selection, mapIndex: asked }, props.tab) + location.search} />;
  return (
    <>
      {scope !== "dag" && (
        <header>
          <nav className="crumbs row" aria-label="Breadcrumb">
            {crumbs.map(([name, to], n) => (
              <Fragment key={n}>
                <Link to={linkTo(to)} className="clip">
                  {name}
                </Link>
                <ChevronRight />
              </Fragment>
            ))}
          </nav>
          <div className="heading row">
            <h2 className="clip" title={label ?? groupId ?? runId}>
              {label ?? groupId ?? runId}
            </h2>
            {state && <StateBadge state={state} />}
            {runId && state && can("edit", dagId) && (
              <Actions of={{ ...selection, runId }} scope={scope} state={state} conf={run?.conf} />
            )}
          </div>
          <div className="about row wrap muted">
            {scope === "run" && run && <span>{sentence(run.run_type)}</span>}
            {node?.task && <span>{node.task.operator}</span>}
            {whole?.start_date && (
              <span>
                Started <Time at={whole.start_date} />
              </span>
            )}
            {whole?.start_date && (whole.duration !== null || state === "running") && (
              <Duration seconds={whole.duration} since={whole.start_date} />
            )}
            {!!instance?.try_number && (
              <span>
                Try {instance.try_number} of {Math.max(instance.max_tries + 1, instance.try_number)}
              </span>
            )}
            {counts && <StateCounts counts={counts} />}
          </div>
          {state === "failed" && whole?.reason ? (
            <div className="why" role="group" aria-label="Why" tabIndex={0}>
              <Note tone="bad">
                <p>{whole.reason}</p>
              </Note>
            </div>
          ) : (
            explained && <Why of={selection} />
          )}
        </header>
      )}
      <Tabs
        label="Details"
        tabs={offered.map((tab) => ({ to: linkTo(selection, tab.id), label: tab.label, current: tab === current }))}
      />
      <div className="panel-view">
        <Boundary key={current.id}>
          <current.view {...selection} />
        </Boundary>
      </div>
    </>
  );
}

function Actions({
  of,
  scope,
  state,
  conf,
}: {
  of: Selection & { runId: string };
  scope: Scope;
  state: string;
  conf?: Record<string, unknown>;
}) {
  const linkTo = useLinkTo();
  const [open, setOpen] = useState<"clear" | "mark" | "again" | "delete">();
  const close = () => setOpen(undefined);
  useKey("c", () => setOpen("clear"));
  return (
    <div className="row">
      <Button icon={RotateCcw} kind={state === "failed" ? "primary" : undefined} onClick={() => setOpen("clear")}>
        Clear
      </Button>
      <Button icon={CheckCheck} onClick={() => setOpen("mark")}>
        Mark
      </Button>
      {scope === "run" && (
        <Menu
          label="More for this run"
          items={[
            { label: "Trigger with the same params", icon: Play, act: () => setOpen("again") },
            { label: "Delete the run", icon: Trash2, danger: true, act: () => setOpen("delete") },
          ]}
        />
      )}
      {open === "clear" && <Clear of={of} failed={state === "failed" && scope !== "instance"} onClose={close} />}
      {open === "mark" && <Mark of={of} state={state} onClose={close} />}
      {open === "again" && <Trigger dagId={of.dagId} conf={conf} onClose={close} />}
      {open === "delete" && (
        <FormDialog
          danger
          title="Delete this run?"
          submit="Delete"
          done="Deleted"
          action={() => send("delete", "/api/v2/dags/{dag_id}/dagRuns/{dag_run_id}", runParams(of))}
          then={() => navigate(linkTo({ dagId: of.dagId }))}
          onClose={close}
        >
          <p>{of.runId}, with its tasks' history and XComs, is lost for good.</p>
        </FormDialog>
      )}
    </div>
  );
}
