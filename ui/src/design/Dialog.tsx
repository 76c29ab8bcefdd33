import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useLayoutEffect, useRef } from "react";
import { useAction } from "../api/hooks";
import { classes } from "../lib/text";
import { Button } from "./Button";
import { ErrorNote } from "./feedback";

/** Open for as long as it is rendered. The browser keeps the focus inside, and gives it back. */
export function Modal({ onClose, ...props }: { onClose: () => void } & ComponentProps<"dialog">) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog
      ?.querySelector<HTMLElement>("input:not([type=checkbox]):enabled, select, textarea, [type=submit]:enabled")
      ?.focus();
    return () => dialog?.close();
  }, []);
  return <dialog ref={ref} onCancel={(event) => event.target === ref.current && onClose()} {...props} />;
}

interface DialogProps {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children?: ReactNode;
}

export function Dialog({ title, onClose, wide, children }: DialogProps) {
  return (
    <Modal className={classes("dialog", wide && "wide")} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <Button kind="quiet" icon={X} label="Close" onClick={onClose} />
      </header>
      {children}
    </Modal>
  );
}

interface FormDialogProps<Result> extends DialogProps {
  /** The button's text. */
  submit: string;
  /** If it throws, the dialog stays as it is and says why. */
  action: () => Promise<Result>;
  done?: string;
  then?: (result: Result) => void;
  danger?: boolean;
  disabled?: boolean;
}

/** A form, or with only text inside a confirmation. */
export function FormDialog<Result>({
  submit,
  action,
  done,
  then,
  danger,
  disabled,
  children,
  ...dialog
}: FormDialogProps<Result>) {
  const attempt = useAction(async () => action(), {
    inline: true,
    done,
    then(result) {
      dialog.onClose();
      then?.(result);
    },
  });
  return (
    <Dialog {...dialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate();
        }}
      >
        <div className="dialog-body stack">{children}</div>
        <ErrorNote error={attempt.error} />
        <footer>
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" kind={danger ? "danger" : "primary"} busy={attempt.isPending} disabled={disabled}>
            {submit}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
