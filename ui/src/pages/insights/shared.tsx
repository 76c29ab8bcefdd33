import { Download } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { useDagList } from "../../api/dagList";
import { Card, type Column, Pager, Table } from "../../design";
import { dagLink } from "../../lib/links";
import { Link, queryString } from "../../lib/router";
import "./insights.css";

const PAGE = 10;

export const pathLink = (dag_id: string, dag_run_id?: string) =>
  `/insights/critical-path${queryString({ dag_id, dag_run_id })}`;

export function Place({ dag, task, to }: { dag: string; task?: string | null; to?: string }) {
  return (
    <Link className="insight-place" to={to ?? dagLink(dag)}>
      {task ? <span className="muted">{dag}.</span> : dag}
      {task && <wbr />}
      {task}
    </Link>
  );
}

export function Save({ href, children = "CSV" }: { href: string; children?: string }) {
  return (
    <a className="button quiet" href={href} download>
      <Download />
      {children}
    </a>
  );
}

interface SectionProps<Row> {
  title: string;
  rows: readonly Row[];
  columns: (Column<Row> | false)[];
  csv?: string;
  actions?: ReactNode;
}

/** A card with a table, a page at a time. With no rows there is none. */
export function Section<Row>({ title, rows, columns, csv, actions }: SectionProps<Row>) {
  const [wanted, setOffset] = useState(0);
  const offset = wanted < rows.length ? wanted : 0;
  const page = rows.slice(offset, offset + PAGE);
  if (!rows.length && !actions) return null;
  const tools = (
    <>
      {actions}
      {csv && <Save href={csv} />}
    </>
  );
  return (
    <Card title={title} actions={tools} className="insight" flush>
      <Table label={title} rows={page} columns={columns} rowKey={(row) => page.indexOf(row)} />
      <Pager offset={offset} limit={PAGE} total={rows.length} onChange={setOffset} />
    </Card>
  );
}

/** Tells of a DAG once its whole id has been typed or picked, and of none once the box is empty. */
export function DagPicker({ value, onChange }: { value: string; onChange: (dagId: string) => void }) {
  const ids = useDagList().data?.dags.map((dag) => dag.dag_id) ?? [];
  const list = useId();
  const [typed, setTyped] = useState({ over: value, text: value });
  return (
    <>
      <input
        className="dag-picker"
        type="search"
        aria-label="DAG"
        placeholder="Choose a DAG"
        list={list}
        value={typed.over === value ? typed.text : value}
        onChange={({ target: { value: text } }) => {
          const chosen = !text || ids.includes(text);
          setTyped({ over: chosen ? text : value, text });
          if (chosen) onChange(text);
        }}
      />
      <datalist id={list}>
        {ids.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
    </>
  );
}
