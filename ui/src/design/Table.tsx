import { ChevronLeft, ChevronRight } from "lucide-react";
import type { Key, ReactNode } from "react";
import { classes, count } from "../lib/text";
import { Button } from "./Button";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** "end" aligns right. "actions" does too, and hides the title. "main" takes the spare width, and wraps. */
  kind?: "end" | "actions" | "main";
  /** Left out on a phone. */
  minor?: boolean;
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  columns: (Column<Row> | false)[];
  rowKey: (row: Row) => Key;
  empty?: ReactNode;
}

/** For a page of rows. For thousands, see `VirtualList`. */
export function Table<Row>({ label, rows, columns, rowKey, empty }: TableProps<Row>) {
  if (!rows.length && empty) return empty;
  const shown = columns.filter((column) => !!column);
  const style = (column: Column<Row>) => classes(column.kind, column.minor && "minor");
  return (
    <div className="table" role="group" aria-label={label} tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.title} className={style(column)}>
                <span className={classes(column.kind === "actions" && "unseen")}>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {shown.map((column) => (
                <td key={column.title} className={style(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({
  offset,
  limit,
  total,
  onChange,
}: {
  offset: number;
  limit: number;
  total: number;
  onChange: (offset: number) => void;
}) {
  if (total <= limit && !offset) return null;
  return (
    <div className="pager row">
      <span className="muted grow">
        {count(Math.min(offset + 1, total))}–{count(Math.min(offset + limit, total))} of {count(total)}
      </span>
      <Button
        icon={ChevronLeft}
        label="Previous page"
        disabled={!offset}
        onClick={() => onChange(Math.max(offset - limit, 0))}
      />
      <Button
        icon={ChevronRight}
        label="Next page"
        disabled={offset + limit >= total}
        onClick={() => onChange(offset + limit)}
      />
    </div>
  );
}
