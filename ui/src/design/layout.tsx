import { Fragment, type ReactNode } from "react";
import { useTitle } from "../lib/hooks";
import { Link } from "../lib/router";
import { classes } from "../lib/text";

interface PageProps {
  title: string;
  subtitle?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
  /** The page is as tall as the window, and something inside it scrolls. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, subtitle, actions, tabs, fill, children }: PageProps) {
  useTitle(title);
  return (
    <div className={classes("page", fill && "fill")}>
      <header className="row wrap">
        <h1>{title}</h1>
        <span className="muted grow">{subtitle}</span>
        {actions}
      </header>
      {tabs}
      {children}
    </div>
  );
}

interface CardProps {
  title?: ReactNode;
  actions?: ReactNode;
  /** No padding: for tables and lists. */
  flush?: boolean;
  className?: string;
  children: ReactNode;
}

export function Card({ title, actions, flush, className, children }: CardProps) {
  return (
    <section className={classes("card", className)}>
      {title && (
        <header className="row">
          <h2 className="row grow">{title}</h2>
          {actions}
        </header>
      )}
      {flush ? children : <div className="pad">{children}</div>}
    </section>
  );
}

export function Tabs({ label, tabs }: { label: string; tabs: { to: string; label: ReactNode; current: boolean }[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <Link key={tab.to} to={tab.to} aria-current={tab.current ? "page" : undefined}>
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}

/** Names and values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value != null && value !== "" && value !== false)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}
