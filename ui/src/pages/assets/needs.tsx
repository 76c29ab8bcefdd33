/** What a DAG that is scheduled on assets still waits for. */
import "./assets.css";
import type { Schema } from "../../api/client";
import { Badge, StateIcon, Time } from "../../design";
import { dagLink } from "../../lib/links";
import { Link } from "../../lib/router";

type Need = Schema["Need"];

export const missing = (need: Need): string[] =>
  need.met ? [] : need.kind === "asset" ? [need.name] : need.parts.flatMap(missing);

/** Such as "orders and (rates or fallback)". */
function awaited(need: Need, nested = false): string {
  if (need.kind === "asset") return need.name;
  const parts = need.parts.filter((part) => !part.met);
  const text = parts
    .map((part) => awaited(part, nested || parts.length > 1))
    .join(need.kind === "all" ? " and " : " or ");
  return nested && parts.length > 1 ? `(${text})` : text;
}

export const waiting = ({ is_paused, need }: Schema["Consumer"]) =>
  is_paused ? "Paused, so it misses events" : need.met ? "Has the events for a run" : `Waits for ${awaited(need)}`;

export function ConsumerNeeds({ consumer, assets }: { consumer: Schema["Consumer"]; assets: Schema["AssetNode"][] }) {
  function tree(need: Need) {
    if (need.kind !== "asset")
      return (
        <>
          <span className="muted">{need.kind === "all" ? "All of" : "Any of"}</span>
          <ul>
            {need.parts.map((part, n) => (
              <li key={n}>{tree(part)}</li>
            ))}
          </ul>
        </>
      );
    const asset = assets.find((each) => each.name === need.name || each.uri === need.name);
    return (
      <span className="row">
        <StateIcon state={need.met ? "success" : "none"} quiet />
        {asset ? <Link to={`/assets/${asset.id}`}>{need.name}</Link> : need.name}
        <span className="muted">
          {need.met ? (
            <>
              arrived <Time at={need.since} relative />
            </>
          ) : (
            "awaited"
          )}
        </span>
      </span>
    );
  }
  return (
    <div className="needs stack tight">
      <span className="row">
        <Link className="link" to={dagLink(consumer.dag_id)}>
          {consumer.dag_id}
        </Link>
        {consumer.is_paused && <Badge tone="warn">{waiting(consumer)}</Badge>}
      </span>
      <div>{tree(consumer.need)}</div>
    </div>
  );
}
