import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { classes } from "../lib/text";

export interface ButtonProps extends ComponentProps<"button"> {
  kind?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  busy?: boolean;
}

export function Button({ kind, icon: Icon, label, busy, className, children, disabled, ...props }: ButtonProps) {
  return (
    <button
      type="button"
      className={classes("button", kind, !children && "square", className)}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={disabled || busy}
      {...props}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}
