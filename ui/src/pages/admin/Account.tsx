import "./admin.css";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { send } from "../../api/client";
import { useMe } from "../../api/me";
import { Button, Field, FormDialog, Page } from "../../design";
import { Keys } from "./Keys";
import { useDraft } from "./Records";

export default function Account() {
  const me = useMe().data;
  const [changing, setChanging] = useState(false);
  const change = me?.has_password && (
    <Button icon={KeyRound} onClick={() => setChanging(true)}>
      Change password
    </Button>
  );
  return (
    <Page title="Account" subtitle={me && [me.username, ...me.roles].join(" · ")} actions={change}>
      <Keys />
      {changing && <Password onClose={() => setChanging(false)} />}
    </Page>
  );
}

function Password({ onClose }: { onClose: () => void }) {
  const { draft, bind } = useDraft({ current_password: "", new_password: "", again: "" });
  async function change() {
    const { again, ...body } = draft;
    if (again !== body.new_password) throw new Error("The two new passwords differ. Type them again.");
    await send("post", "/auth/password", {}, body);
  }
  return (
    <FormDialog title="Change password" submit="Change" done="Changed the password" action={change} onClose={onClose}>
      <Field label="Current password">
        <input required type="password" {...bind("current_password")} autoComplete="current-password" />
      </Field>
      <Field label="New password" hint="Your sessions in other browsers will end.">
        <input required type="password" {...bind("new_password")} autoComplete="new-password" />
      </Field>
      <Field label="New password again">
        <input required type="password" {...bind("again")} autoComplete="new-password" />
      </Field>
    </FormDialog>
  );
}
