import { Globe, Keyboard, KeyRound, LogOut, Monitor, Moon, Search, Sun, User, WifiOff } from "lucide-react";
import { useEffect, useState } from "react";
import { send } from "../api/client";
import { useAction } from "../api/hooks";
import { connected } from "../api/live";
import { useCan, useMe } from "../api/me";
import { Button, Dialog, Facts, Menu } from "../design";
import { useKey } from "../lib/hooks";
import { Link, navigate, usePath } from "../lib/router";
import { useStore } from "../lib/store";
import { allZones, LOCAL_ZONE, useZone, zone } from "../lib/time";
import logo from "./logo.svg";
import { Palette, Picker } from "./Palette";
import { addressOf, ROUTES } from "./registry";
import { theme } from "./theme";

const THEMES = [
  { name: "light", label: "Light theme", icon: Sun },
  { name: "dark", label: "Dark theme", icon: Moon },
  { name: "system", label: "System theme", icon: Monitor },
] as const;
const COMMAND = /Mac|iP/.test(navigator.userAgent) ? "⌘ K" : "Ctrl K";
const KEYS = {
  [COMMAND]: "Find a DAG, a page or a command",
  "/": "Search this page",
  t: "Trigger this DAG",
  c: "Clear this run or task",
  e: "Go to the log's next error",
  "← ↑ ↓ →": "Move in the grid. Enter opens or closes a group",
  Esc: "Close a dialog",
  "?": "Show these keys",
};

export function Bar() {
  const [path, can, me] = [usePath(), useCan(), useMe().data];
  const [zoneName, themeName, live] = [useZone(), useStore(theme), useStore(connected)];
  const [open, setOpen] = useState<"palette" | "zone" | "keys">();
  const close = () => setOpen(undefined);
  const logOut = useAction(() => send("post", "/auth/logout", {}), { then: () => location.reload() });

  useKey("?", () => setOpen("keys"));
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      if (!document.querySelector("dialog[open]")) setOpen("palette");
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  const routes = ROUTES.filter((route) => route.allowed?.(can) ?? true);
  const places = routes
    .flatMap((route) => (route.nav ? { ...route.nav, to: addressOf(route) } : []))
    .sort((a, b) => a.order - b.order);
  const pages = routes.flatMap((route) => (route.command ? { label: route.command, to: addressOf(route) } : []));
  const themes = THEMES.map(({ name, ...item }) => ({ ...item, act: () => theme.set(name) }));
  const account = [
    { label: "Password and API keys", icon: KeyRound, act: () => navigate("/account") },
    { label: "Keyboard shortcuts", icon: Keyboard, act: () => setOpen("keys") },
    { label: "Log out", icon: LogOut, act: () => logOut.mutate() },
  ];
  const commands = [
    ...[...places, ...pages].map((page) => ({ ...page, hint: "Page", act: () => navigate(page.to) })),
    { label: "Change the time zone", icon: Globe, act: () => setOpen("zone") },
    ...themes,
    ...account,
  ];
  const zones = () =>
    allZones().map((name) => ({
      label: name,
      hint: name === LOCAL_ZONE ? "This browser" : undefined,
      act: () => zone.set(name),
    }));

  return (
    <header className="bar">
      <Link to="/" className="brand row">
        <img src={logo} alt="" width={22} height={22} />
        Tradewind
      </Link>
      <nav aria-label="Main">
        {places.map(({ to, label, icon: Icon }) => (
          <Link
            key={to}
            to={to}
            className="place"
            aria-current={to.split("/")[1] === path.split("/")[1] ? "page" : undefined}
          >
            <Icon />
            {label}
          </Link>
        ))}
      </nav>
      <span className="grow" />
      <span role="status" className="row toned" data-tone="warn" title="What is shown may be out of date">
        {!live && <WifiOff />}
        {!live && "Reconnecting…"}
      </span>
      <Button className="finder" icon={Search} label="Find a DAG or a page" onClick={() => setOpen("palette")}>
        <span className="grow minor">Find a DAG or a page</span>
        <kbd className="minor" aria-hidden>
          {COMMAND}
        </kbd>
      </Button>
      <Button kind="quiet" icon={Globe} label={`Time zone: ${zoneName}`} onClick={() => setOpen("zone")}>
        <span className="minor">{zoneName}</span>
      </Button>
      <Menu kind="quiet" label="Theme" icon={THEMES.find(({ name }) => name === themeName)?.icon} items={themes} />
      <Menu kind="quiet" label={`Account: ${me?.display_name}`} icon={User} items={account}>
        <span className="minor">{me?.display_name}</span>
      </Menu>
      {open === "palette" && <Palette commands={commands} onClose={close} />}
      {open === "zone" && <Picker label="Choose a time zone" choices={zones()} onClose={close} />}
      {open === "keys" && (
        <Dialog title="Keyboard shortcuts" onClose={close}>
          <div className="dialog-body">
            <Facts facts={KEYS} />
          </div>
        </Dialog>
      )}
    </header>
  );
}
