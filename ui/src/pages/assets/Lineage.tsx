/** Assets, with the DAGs that produce and consume them. */
import { Database, Workflow } from "lucide-react";
import type { Schema } from "../../api/client";
import { Time } from "../../design";
import { Flow, type FlowEdge, type FlowNode } from "../../design/Flow";
import { dagLink } from "../../lib/links";
import { Link } from "../../lib/router";
import { missing, waiting } from "./needs";

type Asset = Schema["AssetNode"];
// More are slow to lay out, and nobody can read them.
const MOST = 200;
const SIZE = { width: 210, height: 50 };
const producers = (asset: Asset) => [...new Set(asset.producers.map((each) => each.dag_id))];

/** An asset, those up to two DAGs before and after it, and the others that its consumers need. */
export function neighbours(all: Asset[], asset: Asset): Asset[] {
  const consumers = (each: Asset) => each.consumers;
  function step(from: Asset[], leave: typeof producers, arrive: typeof producers) {
    const dags = new Set(from.flatMap(leave));
    return all.filter((each) => arrive(each).some((dag) => dags.has(dag)));
  }
  const [before, after] = [step([asset], producers, consumers), step([asset], consumers, producers)];
  const further = [...step(before, producers, consumers), ...step(after, consumers, producers)];
  return [...new Set([asset, ...before, ...after, ...step([asset], consumers, consumers), ...further])];
}

export function Lineage({ graph, assets, current }: { graph: Schema["AssetGraph"]; assets: Asset[]; current?: Asset }) {
  const consumers = new Map(graph.consumers.map((each) => [each.dag_id, each]));
  const shown = assets.slice(0, MOST);
  const nodes: FlowNode[] = [];
  const edges: FlowEdge[] = [];
  for (const asset of shown) {
    const id = `asset ${asset.id}`;
    const content = (
      <Link
        className="node asset"
        to={`/assets/${asset.id}`}
        title={asset.uri}
        aria-current={asset === current || undefined}
      >
        <span className="row">
          <Database />
          <strong className="clip">{asset.name}</strong>
        </span>
        <small>
          {asset.last_event ? (
            <>
              Updated <Time at={asset.last_event} relative />
            </>
          ) : (
            "Never updated"
          )}
        </small>
      </Link>
    );
    nodes.push({ id, ...SIZE, content });
    edges.push(...producers(asset).map((from) => ({ from, to: id })));
    for (const to of asset.consumers) {
      const need = consumers.get(to)?.need;
      const awaited = need && missing(need).some((name) => name === asset.name || name === asset.uri);
      edges.push({ from: id, to, kind: awaited ? "dashed" : undefined });
    }
  }
  for (const id of new Set(shown.flatMap((asset) => [...producers(asset), ...asset.consumers]))) {
    const consumer = consumers.get(id);
    const text = consumer && waiting(consumer);
    const content = (
      <Link className="node" to={dagLink(id)} title={text}>
        <span className="row">
          <Workflow />
          <strong className="clip">{id}</strong>
        </span>
        {text && <small className="clip">{text}</small>}
      </Link>
    );
    nodes.push({ id, ...SIZE, content });
  }
  return (
    <Flow label="Asset graph" nodes={nodes} edges={edges} focus={current && `asset ${current.id}`}>
      <small>
        A dashed line is an event that is still awaited.
        {assets.length > MOST && ` Only ${MOST} of ${assets.length} assets are drawn.`}
      </small>
    </Flow>
  );
}
