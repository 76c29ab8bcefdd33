import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import { Checkbox, Field, FormDialog, StateBar, StateCounts } from "../../design";
import { count } from "../../lib/text";
import { type EditorProps, Records, useDraft, usePaging } from "./Records";

type Pool = Schema["Pool"];
const ONE = "/api/v2/pools/{pool_name}";
const DEFAULT = "default_pool";

export function Pools() {
  const { pattern, page } = usePaging();
  const can = useCan();
  return (
    <Records
      noun="pool"
      about="A pool limits how many of its tasks run at once."
      query={useGet("/api/v2/pools", { ...page, pool_name_pattern: pattern, order_by: ["name"] }, { keep: true })}
      rows={(reply) => reply.pools}
      total={(reply) => reply.total_entries}
      name={(row) => row.name}
      columns={[
        { title: "Name", cell: (row) => <strong>{row.name}</strong> },
        {
          title: "Slots in use",
          kind: "end",
          cell: (row) => `${count(row.occupied_slots)} of ${row.slots < 0 ? "any number" : count(row.slots)}`,
        },
        { title: "Tasks", cell: (row) => <Usage pool={row} /> },
        { title: "Description", kind: "main", minor: true, cell: (row) => row.description },
      ]}
      editor={can("manage_resources") ? Editor : undefined}
      remove={{
        act: (row) => send("delete", ONE, { pool_name: row.name }),
        warning: "Tasks that name this pool will wait until it exists again.",
        unless: (row) => row.name === DEFAULT,
      }}
    />
  );
}

function Usage({ pool }: { pool: Pool }) {
  const { running_slots: running, queued_slots: queued, scheduled_slots: scheduled, deferred_slots: deferred } = pool;
  return (
    <span className="row usage">
      <StateBar counts={{ running: pool.occupied_slots, none: pool.slots < 0 ? 1 : Math.max(0, pool.open_slots) }} />
      <StateCounts counts={{ running, queued, scheduled, deferred }} />
    </span>
  );
}

function Editor({ row, onClose }: EditorProps<Pool>) {
  const { draft, bind } = useDraft({
    name: row?.name ?? "",
    slots: String(row?.slots ?? ""),
    description: row?.description ?? "",
  });
  const [include_deferred, setDeferred] = useState(row?.include_deferred ?? false);
  const body = { slots: Number(draft.slots), description: draft.description || null, include_deferred };
  // The API changes nothing else of the default pool.
  const update_mask = ["slots", "include_deferred", ...(draft.name === DEFAULT ? [] : ["description"])];
  return (
    <FormDialog
      title={row ? `Edit ${row.name}` : "Add pool"}
      submit="Save"
      done={`Saved ${draft.name}`}
      action={() =>
        row
          ? send("patch", ONE, { pool_name: row.name, update_mask }, body)
          : send("post", "/api/v2/pools", {}, { ...body, name: draft.name })
      }
      onClose={onClose}
    >
      <Field label="Name">
        <input required disabled={!!row} {...bind("name")} />
      </Field>
      <Field label="Slots" hint="-1 means no limit.">
        <input required type="number" min={-1} {...bind("slots")} />
      </Field>
      <Field label="Description">
        <input disabled={row?.name === DEFAULT} {...bind("description")} />
      </Field>
      <Checkbox label="Deferred tasks keep their slots" checked={include_deferred} onChange={setDeferred} />
    </FormDialog>
  );
}
