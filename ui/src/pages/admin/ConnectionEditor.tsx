import { useMutation, useQuery } from "@tanstack/react-query";
import { PlugZap } from "lucide-react";
import { useId } from "react";
import { get, type Schema, send } from "../../api/client";
import { Button, Checkbox, ErrorNote, Field, FormDialog, Note } from "../../design";
import { sentence } from "../../lib/text";
import { type EditorProps, useDraft } from "./Records";

const MASK = "***";
const STANDARD = ["host", "port", "login", "password", "schema"] as const;
const CONTROLS: Record<string, object> = {
  port: { type: "number", min: 0, max: 65535 },
  password: { type: "password", autoComplete: "new-password" },
};
const NAMES = ["connection_id", "conn_type", "description", "extra", ...STANDARD] as const;

export function ConnectionEditor({ row, onClose }: EditorProps<Schema["ShownConnection"]>) {
  const stored = Object.fromEntries(NAMES.map((name) => [name, String(row?.[name] ?? "")]));
  const { draft, bind, set } = useDraft(stored as Record<(typeof NAMES)[number], string>);
  // Asking the providers takes a process, so it is done once.
  const types = useQuery({
    queryKey: ["connection types"],
    queryFn: () => get("/ui/connectionTypes", {}),
    staleTime: "static",
    gcTime: 600_000,
  });
  const type = types.data?.find((each) => each.conn_type === draft.conn_type.trim());
  const list = useId();
  const connection_id = draft.connection_id.trim();
  const body = {
    ...Object.fromEntries(NAMES.map((name) => [name, draft[name] || null])),
    connection_id,
    conn_type: draft.conn_type.trim(),
    port: draft.port ? Number(draft.port) : null,
  };
  const trial = useMutation({
    async mutationFn() {
      const unchanged = row && NAMES.every((name) => draft[name] === stored[name]);
      if (!unchanged && (draft.password === MASK || draft.extra.includes(`"${MASK}"`)))
        throw new Error("Stored secrets are never tried on unsaved changes. Save first, or type the secrets again.");
      return send("post", "/api/v2/connections/test", {}, unchanged ? { connection_id } : body);
    },
  });
  const extra = parsed(draft.extra);
  const fields = extra && type?.fields.filter((field) => !isOf(field, "array") && !isOf(field, "object"));

  return (
    <FormDialog
      wide
      title={row ? `Edit ${row.connection_id}` : "Add Connection"}
      submit="Save"
      done={`Saved ${connection_id}`}
      action={() =>
        row
          ? send("patch", "/api/v2/connections/{connection_id}", { connection_id }, body)
          : send("post", "/api/v2/connections", {}, body)
      }
      onClose={onClose}
    >
      <div className="columns pairs">
        <Field label="Id">
          <input required disabled={!!row} {...bind("connection_id")} />
        </Field>
        <Field label="Type" hint={type?.name ?? types.error?.message ?? "One of an installed provider, or any other."}>
          <input required list={list} {...bind("conn_type")} />
        </Field>
        {STANDARD.filter((name) => stored[name] || draft[name] || !type?.hidden.includes(name)).map((name) => (
          <Field key={name} label={type?.labels[name] ?? sentence(name)}>
            <input placeholder={type?.placeholders[name]} {...bind(name)} {...CONTROLS[name]} />
          </Field>
        ))}
        <Field label="Description">
          <input {...bind("description")} />
        </Field>
        {fields?.map((field) => (
          <ExtraField
            key={field.name}
            field={field}
            placeholder={type?.placeholders[field.name]}
            value={extra?.[field.name]}
            onChange={(value) => set("extra", JSON.stringify({ ...extra, [field.name]: value }, null, 2))}
          />
        ))}
      </div>
      <datalist id={list}>
        {types.data?.map((each) => (
          <option key={each.conn_type} value={each.conn_type} label={each.name} />
        ))}
      </datalist>
      {/* Shut where it would show the secrets that are typed above. */}
      <details open={!type?.fields.length}>
        <summary>Extra</summary>
        <Field
          label="Extra as JSON"
          hint={draft.extra.includes(MASK) && "Leave *** as it is to keep the secret behind it."}
        >
          <textarea className="mono" rows={6} placeholder={type?.placeholders.extra} {...bind("extra")} />
        </Field>
      </details>
      <div className="row trial">
        <Button icon={PlugZap} busy={trial.isPending} disabled={!connection_id} onClick={() => trial.mutate()}>
          Test
        </Button>
        <div className="grow" role="status">
          {trial.data && <Note tone={trial.data.status ? "good" : "bad"}>{trial.data.message}</Note>}
          <ErrorNote error={trial.error} />
        </div>
      </div>
    </FormDialog>
  );
}

/** Undefined unless the text is empty or an object. Long numbers keep their digits. */
function parsed(text: string): Record<string, unknown> | undefined {
  const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };
  try {
    const value: unknown = JSON.parse(text.trim() || "{}", (_, each: unknown, context?: { source: string }) =>
      typeof each === "number" && rawJSON && context && String(each) !== context.source
        ? rawJSON(context.source)
        : each,
    );
    return value && typeof value === "object" && !Array.isArray(value) ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}

const isOf = (field: Schema["ExtraField"], type: string) => [field.schema.type].flat().includes(type);
const asText = (value: unknown) => (typeof value === "string" ? value : value == null ? "" : JSON.stringify(value));

interface ExtraFieldProps {
  field: Schema["ExtraField"];
  placeholder?: string;
  value: unknown;
  /** Undefined takes the key out. */
  onChange: (value: unknown) => void;
}

function ExtraField({ field, placeholder, value, onChange }: ExtraFieldProps) {
  const schema = field.schema as { default?: unknown; enum?: unknown[]; format?: string };
  if (isOf(field, "boolean")) {
    const checked = /^(true|1|yes)$/i.test(asText(value ?? schema.default));
    return <Checkbox label={field.label} checked={checked} onChange={onChange} />;
  }
  const numeric = isOf(field, "integer") || isOf(field, "number");
  const control = {
    value: asText(value),
    onChange: ({ target }: { target: { value: string } }) =>
      onChange(target.value === "" ? undefined : numeric ? Number(target.value) : target.value),
  };
  const typed = { ...control, placeholder: placeholder ?? asText(schema.default), spellCheck: false };
  return (
    <Field label={field.label} hint={field.description}>
      {schema.enum ? (
        <select {...control}>
          {[...new Set(["", control.value, ...schema.enum.map(asText)])].map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      ) : numeric ? (
        <input type="number" step="any" {...typed} />
      ) : schema.format === "password" ? (
        // An <input> would take the line breaks out of a private key.
        <textarea className="secret" rows={1} {...typed} />
      ) : (
        <input {...typed} />
      )}
    </Field>
  );
}
