/** A DAG: its grid or graph, beside the details of what is selected there. */
import "./dag.css";
import { CalendarRange, Play, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { Backfill } from "../../actions/Backfill";
import { PausedBadge, PauseSwitch } from "../../actions/Pause";
import { Trigger } from "../../actions/Trigger";
import { type Schema, send } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import { Badge, Button, Failure, FormDialog, isGone, Menu, Time, useLastError } from "../../design";
import { useKey, useTitle } from "../../lib/hooks";
import { Link, navigate, queryString } from "../../lib/router";
import type { PageProps } from "../../shell/registry";
import { Pane } from "./Pane";
import { Panel } from "./Panel";
import { parse, useKeptSearch, useLinkTo } from "./selection";
import { useGrid } from "./useGrid";

export const DagPage = ({ params }: PageProps) => <OneDag key={params.dagId} {...parse(params.dagId!, params.rest!)} />;

function OneDag({ selection, tab }: ReturnType<typeof parse>) {
  const { dagId } = selection;
  const details = useGet("/api/v2/dags/{dag_id}/details", { dag_id: dagId });
  const gridState = useGrid(selection);
  useTitle([selection.taskId ?? selection.groupId, dagId].filter(Boolean).join(" · "));
  const error = useLastError(details);
  if (isGone(error)) return <Failure error={error} retry={details.refetch} />;
  return (
    <div className="dag-page">
      <Header dagId={dagId} dag={details.data} />
      <div className="dag-body" data-selected={selection.runId ?? selection.taskId ?? selection.groupId}>
        <Pane selection={selection} tab={tab} {...gridState} />
        <Panel selection={selection} tab={tab} {...gridState} />
      </div>
    </div>
  );
}

function Header({ dagId, dag }: { dagId: string; dag?: Schema["DagDetails"] }) {
  const [can, linkTo, kept] = [useCan(), useLinkTo(), useKeptSearch()];
  const [open, setOpen] = useState<"trigger" | "backfill" | "delete">();
  const close = () => setOpen(undefined);
  const reparse = useAction(() => send("put", "/api/v2/parseDagFile/{file_token}", { file_token: dag!.file_token }), {
    done: "The file will be parsed again",
  });
  const runnable = !!dag && !dag.is_stale && can("edit", dagId);
  useKey(runnable ? "t" : undefined, () => setOpen("trigger"));
  return (
    <header className="row">
      {dag && <PauseSwitch dagId={dagId} paused={dag.is_paused} />}
      <h1 className="clip">
        <Link to={linkTo({ dagId })}>{dag?.dag_display_name ?? dagId}</Link>
      </h1>
      {dag && <PausedBadge paused={dag.is_paused} />}
      {dag?.has_import_errors ? (
        <Badge tone="bad">Broken file</Badge>
      ) : (
        dag?.is_stale && <Badge tone="bad">No longer defined</Badge>
      )}
      <span className="about grow row muted">
        {dag?.timetable_summary && (
          <span className="clip minor" title={dag.timetable_description ?? undefined}>
            {dag.timetable_summary}
          </span>
        )}
        {dag?.next_dagrun_run_after && !dag.is_paused && (
          <span className="minor">
            Next run <Time at={dag.next_dagrun_run_after} relative />
          </span>
        )}
        <span className="row minor">
          {dag?.tags.map(({ name }) => (
            <Link key={name} to={`/dags${queryString({ tags: name })}`} className="badge">
              {name}
            </Link>
          ))}
        </span>
      </span>
      {runnable && dag.is_backfillable && (
        <Button icon={CalendarRange} label="Backfill" onClick={() => setOpen("backfill")}>
          <span className="minor">Backfill</span>
        </Button>
      )}
      {runnable && (
        <Button icon={Play} label="Trigger" onClick={() => setOpen("trigger")}>
          <span className="minor">Trigger</span>
        </Button>
      )}
      <Menu
        label="More for this DAG"
        items={[
          dag && can("edit", dagId) && { label: "Parse the file again", icon: RefreshCw, act: () => reparse.mutate() },
          dag &&
            can("delete", dagId) && {
              label: "Delete the DAG",
              icon: Trash2,
              danger: true,
              act: () => setOpen("delete"),
            },
        ]}
      />
      {open === "trigger" && <Trigger dagId={dagId} search={kept} onClose={close} />}
      {open === "backfill" && dag && <Backfill dag={dag} onClose={close} />}
      {open === "delete" && (
        <FormDialog
          danger
          title={`Delete ${dagId}?`}
          submit="Delete"
          done="Deleted"
          action={() => send("delete", "/api/v2/dags/{dag_id}", { dag_id: dagId })}
          then={() => navigate("/dags")}
          onClose={close}
        >
          <p>All its runs and their history are lost for good. If its file is still there, the DAG comes back empty.</p>
        </FormDialog>
      )}
    </header>
  );
}
