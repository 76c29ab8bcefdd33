import { CircleAlert, CircleCheck, X } from "lucide-react";
import { store, useStore } from "../lib/store";
import { Button } from "./Button";

const shown = store<{ id: number; text: string; tone: "good" | "bad" }[]>([]);
const dismiss = (id: number) => shown.set(shown.get().filter((each) => each.id !== id));
let lastId = 0;

/** Good news leaves by itself. Bad news stays until it is dismissed. */
export function toast(text: string, tone: "good" | "bad" = "good") {
  const id = ++lastId;
  shown.set([...shown.get().slice(-2), { id, text, tone }]);
  if (tone === "good") setTimeout(() => dismiss(id), 4000);
}

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {useStore(shown).map(({ id, text, tone }) => (
        <div key={id} className="row" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
          {tone === "bad" ? <CircleAlert /> : <CircleCheck />}
          <span className="grow">{text}</span>
          <Button kind="quiet" icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
