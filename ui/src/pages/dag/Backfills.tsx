import { CalendarRange, Pause, Play, X } from "lucide-react";
import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import { Badge, Button, Empty, FormDialog, Loaded, Pager, StateBar, StateCounts, Time } from "../../design";
import { count } from "../../lib/text";
import type { Selection } from "../../shell/registry";
import { usePaging } from "./paging";

export function Backfills({ dagId }: Selection) {
  const { page, pager } = usePaging();
  const list = useGet("/api/v2/backfills", { dag_id: dagId, order_by: ["-id"], ...page }, { keep: true });
  return (
    <Loaded query={list}>
      {({ backfills, total_entries }) =>
        total_entries ? (
          <div>
            {backfills.map((backfill) => (
              <Progress key={backfill.id} backfill={backfill} />
            ))}
            <Pager {...pager} total={total_entries} />
          </div>
        ) : (
          <Empty icon={CalendarRange} title="No backfills">
            A backfill runs a scheduled DAG for past dates, or runs them again.
          </Empty>
        )
      }
    </Loaded>
  );
}

function Progress({ backfill }: { backfill: Schema["Backfill"] }) {
  const { total, ...counts } = backfill.progress;
  const params = { backfill_id: backfill.id };
  const [cancelling, setCancelling] = useState(false);
  const pause = useAction(() =>
    send("put", `/api/v2/backfills/{backfill_id}/${backfill.is_paused ? "unpause" : "pause"}`, params),
  );
  const active = useCan()("edit", backfill.dag_id) && !backfill.completed_at;
  return (
    <section className="backfill pad stack tight" aria-label={`Backfill ${backfill.id}`}>
      <div className="row wrap">
        <strong>
          <Time at={backfill.from_date} /> to <Time at={backfill.to_date} />
        </strong>
        {backfill.completed_at ? (
          <Badge>Finished</Badge>
        ) : backfill.is_paused ? (
          <Badge tone="warn">Paused</Badge>
        ) : (
          <Badge tone="info">In progress</Badge>
        )}
        <span className="grow" />
        {active && (
          <Button icon={backfill.is_paused ? Play : Pause} busy={pause.isPending} onClick={() => pause.mutate()}>
            {backfill.is_paused ? "Resume" : "Pause"}
          </Button>
        )}
        {active && (
          <Button icon={X} onClick={() => setCancelling(true)}>
            Cancel
          </Button>
        )}
      </div>
      <StateBar counts={counts} />
      <div className="about row wrap muted">
        <span>
          {count(total - counts.queued - counts.running)} of {count(total)} done
        </span>
        <StateCounts counts={counts} />
        <span className="grow" />
        <span>
          Created <Time at={backfill.created_at} relative />
        </span>
      </div>
      {cancelling && (
        <FormDialog
          danger
          title="Cancel this backfill?"
          submit="Cancel the backfill"
          action={() => send("put", "/api/v2/backfills/{backfill_id}/cancel", params)}
          onClose={() => setCancelling(false)}
        >
          <p>Its queued runs will not start. Those that have started go on.</p>
        </FormDialog>
      )}
    </section>
  );
}
