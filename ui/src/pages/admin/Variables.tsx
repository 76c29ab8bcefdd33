import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Field, FormDialog } from "../../design";
import { type EditorProps, Records, useDraft, usePaging } from "./Records";

const ONE = "/api/v2/variables/{variable_key}";

export function Variables() {
  const { pattern, page } = usePaging();
  return (
    <Records
      noun="Variable"
      about="Tasks and templates read them with Variable.get and var.value."
      query={useGet("/api/v2/variables", { ...page, variable_key_pattern: pattern, order_by: ["key"] }, { keep: true })}
      rows={(reply) => reply.variables}
      total={(reply) => reply.total_entries}
      name={(row) => row.key}
      columns={[
        { title: "Key", cell: (row) => <strong>{row.key}</strong> },
        { title: "Value", cell: (row) => <code className="clip value">{row.value.slice(0, 200)}</code> },
        { title: "Description", kind: "main", minor: true, cell: (row) => row.description },
      ]}
      editor={Editor}
      remove={{
        act: (row) => send("delete", ONE, { variable_key: row.key }),
        warning: "Tasks that read it without a default will fail.",
      }}
    />
  );
}

function Editor({ row, onClose }: EditorProps<Schema["Variable"]>) {
  const { draft, bind } = useDraft({
    key: row?.key ?? "",
    value: row?.value ?? "",
    description: row?.description ?? "",
  });
  const body = { ...draft, description: draft.description || null };
  return (
    <FormDialog
      title={row ? `Edit ${row.key}` : "Add Variable"}
      submit="Save"
      done={`Saved ${draft.key}`}
      action={() =>
        row ? send("patch", ONE, { variable_key: row.key }, body) : send("post", "/api/v2/variables", {}, body)
      }
      onClose={onClose}
    >
      <Field label="Key">
        <input required disabled={!!row} {...bind("key")} />
      </Field>
      <Field label="Value" hint={row?.value.includes("***") && "Leave *** as it is to keep the secret behind it."}>
        <textarea className="mono" rows={8} {...bind("value")} />
      </Field>
      <Field label="Description">
        <input {...bind("description")} />
      </Field>
    </FormDialog>
  );
}
