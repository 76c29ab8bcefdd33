import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useMe } from "../../api/me";
import { Badge, Checkbox, Field, FormDialog, Time } from "../../design";
import { matcher } from "../../lib/text";
import { type EditorProps, Records, useDraft, usePaging } from "./Records";

const ONE = "/auth/users/{username}";
const ROLES: Record<string, string> = {
  Admin: "May do everything, and manages users.",
  Op: "As a User, and manages Connections, Variables and pools.",
  User: "As a Viewer, and triggers, pauses, clears and marks.",
  Viewer: "Reads DAGs, runs and logs.",
  "": "Has only the DAGs that name one of the other roles.",
};

export function Users() {
  const matches = matcher(usePaging().text);
  const me = useMe().data;
  return (
    <Records
      noun="user"
      about="Each has a role, which says what they may do."
      query={useGet("/auth/users", {}, { topics: ["audit"] })}
      rows={({ users }) => users.filter((u) => matches(u.username, u.first_name, u.last_name, u.email, ...u.roles))}
      name={(row) => row.username}
      columns={[
        {
          title: "Username",
          cell: (row) => (
            <span className="row">
              <strong>{row.username}</strong>
              {row.oidc && <Badge>Single sign-on</Badge>}
              {!row.active && <Badge tone="warn">Disabled</Badge>}
            </span>
          ),
        },
        { title: "Roles", cell: (row) => row.roles.join(", ") },
        { title: "Name", minor: true, cell: (row) => `${row.first_name} ${row.last_name}` },
        { title: "Email", kind: "main", minor: true, cell: (row) => row.email },
        { title: "Added", minor: true, cell: (row) => <Time at={row.created_at} /> },
      ]}
      editor={Editor}
      remove={{
        act: ({ username }) => send("delete", ONE, { username }),
        warning: "Their sessions end, and their API keys stop working.",
        unless: (row) => row.username === me?.username,
      }}
    />
  );
}

function Editor({ row, onClose }: EditorProps<Schema["User"]>) {
  const { draft, bind } = useDraft({
    username: row?.username ?? "",
    password: "",
    first_name: row?.first_name ?? "",
    last_name: row?.last_name ?? "",
    email: row?.email ?? "",
    role: row ? (Object.keys(ROLES).find((role) => row.roles.includes(role)) ?? "") : "Viewer",
    others: row?.roles.filter((role) => !Object.hasOwn(ROLES, role)).join(", ") ?? "",
  });
  const [active, setActive] = useState(row?.active ?? true);
  const { username, password, role, others, ...names } = draft;
  const roles = [role, ...others.split(",")].map((each) => each.trim()).filter(Boolean);
  const body = { ...names, roles, active, password: password || undefined };
  return (
    <FormDialog
      wide
      title={row ? `Edit ${username}` : "Add user"}
      submit="Save"
      done={`Saved ${username}`}
      action={() =>
        row ? send("patch", ONE, { username }, body) : send("post", "/auth/users", {}, { ...body, username })
      }
      onClose={onClose}
    >
      <div className="columns pairs">
        <Field label="Username">
          <input required disabled={!!row} {...bind("username")} />
        </Field>
        <Field
          label="Password"
          hint={row ? "Leave it empty to keep it." : "Without one, only API keys act as this user."}
        >
          <input type="password" {...bind("password")} autoComplete="new-password" />
        </Field>
        <Field label="Role" hint={ROLES[role]}>
          <select {...bind("role")}>
            {Object.keys(ROLES).map((each) => (
              <option key={each} value={each}>
                {each || "None"}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Other roles" hint="Those that DAGs name in access_control, with commas between.">
          <input {...bind("others")} />
        </Field>
        <Field label="First name">
          <input {...bind("first_name")} />
        </Field>
        <Field label="Last name">
          <input {...bind("last_name")} />
        </Field>
        <Field label="Email">
          <input {...bind("email")} />
        </Field>
      </div>
      <Checkbox label="May log in" checked={active} onChange={setActive} />
    </FormDialog>
  );
}
