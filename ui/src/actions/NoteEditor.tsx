import { Pencil } from "lucide-react";
import { useState } from "react";
import { useCan } from "../api/me";
import { Button, Field, FormDialog } from "../design";
import { Markdown } from "../design/Markdown";

export function NoteEditor({
  dagId,
  note,
  save,
}: {
  dagId: string;
  note: string | null;
  save: (note: string) => Promise<unknown>;
}) {
  const [draft, setDraft] = useState<string>();
  const editable = useCan()("edit", dagId);
  if (!note && !editable) return null;
  return (
    <section className="stack tight">
      <div className="row">
        <h3>Note</h3>
        {editable && (
          <Button
            kind="quiet"
            icon={Pencil}
            label={note ? "Edit the note" : "Add a note"}
            onClick={() => setDraft(note ?? "")}
          />
        )}
      </div>
      {note && <Markdown text={note} />}
      {draft !== undefined && (
        <FormDialog title="Edit the note" submit="Save" action={() => save(draft)} onClose={() => setDraft(undefined)}>
          <Field label="Note" hint="Markdown">
            <textarea rows={6} value={draft} onChange={(event) => setDraft(event.target.value)} />
          </Field>
        </FormDialog>
      )}
    </section>
  );
}
