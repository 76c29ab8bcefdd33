import { useState } from "react";
import { Card } from "../../design";

export interface Series<Row> {
  name: string;
  /** One of the colours in tokens.css. */
  colour: string;
  of: (row: Row) => number;
}

export const Key = ({ colour }: { colour: string }) => (
  <i className="insight-key" style={{ background: `var(--${colour})` }} />
);

/** A share of the largest value, behind a figure in a table. */
export function Meter({ share, children }: { share: number; children: string }) {
  return (
    <span className="insight-meter figure">
      {children}
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden>
        <rect width={share || 0} height={1} />
      </svg>
    </span>
  );
}

interface BarsProps<Row> {
  title: string;
  rows: Row[];
  series: Series<Row>[];
  format: (value: number) => string;
}

/** Stacked bars, one for each day. The legend gives the day under the pointer, or else the last. */
export function Bars<Row extends { name: string }>({ title, rows, series, format }: BarsProps<Row>) {
  const [pointed, point] = useState<Row>();
  const below = (row: Row, count: number) => series.slice(0, count).reduce((sum, each) => sum + each.of(row), 0);
  const top = Math.max(...rows.map((row) => below(row, series.length)));
  const shown = pointed ?? rows.at(-1);
  if (!shown || !(top > 0)) return null;
  return (
    <Card title={title} actions={<span className="muted figure">{shown.name}</span>} className="insight-bars">
      <div className="row wrap">
        {series.map((each) => (
          <span key={each.name} className="figure">
            <Key colour={each.colour} /> {each.name} <b>{format(each.of(shown))}</b>
          </span>
        ))}
      </div>
      <small className="muted ceiling">{format(top)}</small>
      <svg
        role="img"
        aria-label={`${title} by day, at most ${format(top)}`}
        viewBox={`0 0 ${rows.length} 1`}
        preserveAspectRatio="none"
        onPointerLeave={() => point(undefined)}
      >
        {rows.map((row, x) => (
          <g key={row.name} onPointerEnter={() => point(row)} opacity={!pointed || row === pointed ? 0.85 : 0.45}>
            <rect x={x} width={1} height={1} fill="transparent" />
            {series.map((each, n) => (
              <rect
                key={each.name}
                x={x + 0.12}
                width={0.76}
                y={1 - below(row, n + 1) / top}
                height={each.of(row) / top}
                fill={`var(--${each.colour})`}
              />
            ))}
          </g>
        ))}
      </svg>
      <small className="row muted">
        <span className="grow">{rows[0]?.name}</span>
        {rows.at(-1)?.name}
      </small>
    </Card>
  );
}
