import { Ellipsis, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, useId, useRef } from "react";
import { Button, type ButtonProps } from "./Button";

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  danger?: boolean;
  act: () => void;
}

/** A button that opens a list of actions. Items that are false are left out, and with none there is no button. */
export function Menu({ items, ...button }: { items: (MenuItem | false | undefined)[] } & ButtonProps) {
  const id = useId();
  const opener = useRef<HTMLButtonElement>(null);
  const offered = items.filter((item) => !!item);
  if (!offered.length) return null;

  function place(menu: HTMLElement) {
    const box = opener.current!.getBoundingClientRect();
    const above = box.bottom + offered.length * 32 + 16 > innerHeight;
    const right = `${Math.min(innerWidth - box.right, innerWidth - 200)}px`;
    menu.style.inset = above
      ? `auto ${right} ${innerHeight - box.top + 4}px auto`
      : `${box.bottom + 4}px ${right} auto auto`;
  }

  function step(event: KeyboardEvent<HTMLElement>) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const all = [...event.currentTarget.querySelectorAll("button")];
    all.at((all.indexOf(event.target as HTMLButtonElement) + by) % all.length)?.focus();
  }

  return (
    <>
      <Button ref={opener} icon={Ellipsis} popoverTarget={id} aria-haspopup="menu" {...button} />
      <div
        id={id}
        popover="auto"
        role="menu"
        className="menu"
        onKeyDown={step}
        onBeforeToggle={(event) => place(event.currentTarget)}
        onToggle={(event) => event.newState === "open" && event.currentTarget.querySelector("button")?.focus()}
      >
        {offered.map(({ label, icon: Icon, danger, act }) => (
          <button
            key={label}
            type="button"
            role="menuitem"
            data-tone={danger ? "bad" : undefined}
            popoverTarget={id}
            popoverTargetAction="hide"
            onClick={act}
          >
            {Icon && <Icon />}
            {label}
          </button>
        ))}
      </div>
    </>
  );
}
