import { useRef, useState } from "react";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/me";
import { Badge, Code, Dialog, Field, FormDialog, Note, Time } from "../../design";
import { matcher } from "../../lib/text";
import { useNow } from "../../lib/time";
import { type EditorProps, Records, useDraft, usePaging } from "./Records";

export function Keys() {
  const matches = matcher(usePaging().text);
  const can = useCan();
  const now = useNow();
  return (
    <Records
      noun="API key"
      about="A script sends one as its bearer token, and then acts as the key's user."
      query={useGet("/auth/keys", {}, { topics: ["audit"] })}
      rows={(reply) => reply.api_keys.filter((key) => matches(key.name, key.username, key.key_id))}
      name={(row) => row.name}
      rowKey={(row) => row.key_id}
      columns={[
        { title: "Name", kind: "main", cell: (row) => <strong>{row.name}</strong> },
        can("manage_users") && { title: "User", cell: (row) => row.username },
        { title: "Id", minor: true, cell: (row) => <code>{row.key_id}</code> },
        { title: "Created", minor: true, cell: (row) => <Time at={row.created_at} /> },
        { title: "Last used", minor: true, cell: (row) => <Time at={row.last_used_at} relative /> },
        {
          title: "Expires",
          cell: ({ expires_at: at }) =>
            !at ? "Never" : Date.parse(at) < now ? <Badge tone="warn">Expired</Badge> : <Time at={at} relative />,
        },
      ]}
      editor={Editor}
      onlyNew
      remove={{
        verb: "Revoke",
        act: ({ key_id }) => send("delete", "/auth/keys/{key_id}", { key_id }),
        warning: "Whatever uses this key will be refused.",
      }}
    />
  );
}

function Editor({ onClose }: EditorProps<Schema["ApiKey"]>) {
  const { draft, bind } = useDraft({ name: "", username: "", days: "90" });
  const [made, setMade] = useState<Schema["NewApiKey"]>();
  // The form closes itself once it is sent, but the key has yet to be shown.
  const sent = useRef(false);
  const can = useCan();
  if (made)
    return (
      <Dialog title={`The key ${made.name}`} onClose={onClose}>
        <div className="dialog-body stack">
          <Note tone="warn">Copy it now. It is not stored, so it cannot be shown again.</Note>
          <Code value={made.key} />
        </div>
      </Dialog>
    );
  async function create() {
    const expires_at = draft.days ? new Date(Date.now() + Number(draft.days) * 864e5).toISOString() : null;
    setMade(await send("post", "/auth/keys", {}, { name: draft.name, username: draft.username || null, expires_at }));
    sent.current = true;
  }
  return (
    <FormDialog title="Add API key" submit="Create" action={create} onClose={() => sent.current || onClose()}>
      <Field label="Name" hint="What will use it.">
        <input required {...bind("name")} />
      </Field>
      {can("manage_users") && (
        <Field label="User" hint="Leave it empty for yourself.">
          <input {...bind("username")} />
        </Field>
      )}
      <Field label="Days until it expires" hint="Leave it empty for never.">
        <input type="number" min={1} max={36500} {...bind("days")} />
      </Field>
    </FormDialog>
  );
}
