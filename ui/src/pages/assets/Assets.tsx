import { Database, SearchX } from "lucide-react";
import { lazy } from "react";
import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Boundary, Card, Empty, Loaded, Page, Pager, SearchBox, Segmented, Table, Time } from "../../design";
import { useDebounced } from "../../lib/hooks";
import { dagLink } from "../../lib/links";
import { Link, setSearch, useSearch } from "../../lib/router";
import { count, matcher } from "../../lib/text";
import { waiting } from "./needs";

const Lineage = lazy(() => import("./Lineage").then((module) => ({ default: module.Lineage })));
const PAGE = 50;
const VIEWS = [
  ["", "List"],
  ["graph", "Graph"],
  ["consumers", "Consumers"],
] as const;

export default function Assets() {
  const search = useSearch();
  const [text, view] = [search.get("q") ?? "", search.get("view") ?? ""];
  const offset = Number(search.get("offset")) || 0;
  const matches = matcher(useDebounced(text));
  const query = useGet("/ui/assets", {});
  const paged = <Row,>(rows: Row[], table: (page: Row[]) => React.ReactNode) => (
    <Card flush>
      {rows.length ? table(rows.slice(offset, offset + PAGE)) : <Empty icon={SearchX} title="Nothing matches" />}
      <Pager offset={offset} limit={PAGE} total={rows.length} onChange={(to) => setSearch({ offset: to || null })} />
    </Card>
  );

  function body(graph: Schema["AssetGraph"]) {
    if (!graph.assets.length && !graph.consumers.length)
      return (
        <Empty icon={Database} title="No assets yet">
          Name one in a task's <code>outlets</code> or a DAG's <code>schedule</code>, and it appears here.
        </Empty>
      );
    if (view === "consumers") {
      const consumers = graph.consumers.filter((each) => matches(each.dag_id, waiting(each)));
      return paged(consumers, (rows) => <Consumers rows={rows} />);
    }
    const assets = graph.assets.filter((asset) =>
      matches(asset.name, asset.uri, asset.group, ...asset.consumers, ...asset.producers.map((each) => each.dag_id)),
    );
    if (view !== "graph" || !assets.length) return paged(assets, (rows) => <List rows={rows} />);
    return (
      <div className="card lineage grow">
        <Boundary>
          <Lineage graph={graph} assets={assets} />
        </Boundary>
      </div>
    );
  }

  return (
    <Page title="Assets" subtitle={query.data && count(query.data.assets.length)} fill={view === "graph"}>
      <div className="row wrap">
        <SearchBox label="Search assets and DAGs" value={text} onChange={(q) => setSearch({ q, offset: null })} />
        <Segmented label="View" value={view} options={VIEWS} onChange={(to) => setSearch({ view: to, offset: null })} />
      </div>
      <Loaded query={query}>{body}</Loaded>
    </Page>
  );
}

function List({ rows }: { rows: Schema["AssetNode"][] }) {
  return (
    <Table
      label="Assets"
      rows={rows}
      rowKey={(row) => row.id}
      columns={[
        {
          title: "Asset",
          kind: "main",
          cell: (row) => (
            <Link to={`/assets/${row.id}`}>
              <strong>{row.name}</strong> {row.uri !== row.name && <code className="muted minor">{row.uri}</code>}
            </Link>
          ),
        },
        { title: "Produced by", minor: true, cell: (row) => <Dags ids={row.producers.map((each) => each.dag_id)} /> },
        { title: "Consumed by", minor: true, cell: (row) => <Dags ids={row.consumers} /> },
        { title: "Last updated", kind: "end", cell: (row) => <Time at={row.last_event} relative /> },
      ]}
    />
  );
}

function Consumers({ rows }: { rows: Schema["Consumer"][] }) {
  return (
    <Table
      label="Consumers"
      rows={rows}
      rowKey={(row) => row.dag_id}
      columns={[
        { title: "DAG", cell: (row) => <Dags ids={[row.dag_id]} /> },
        { title: "Its next run", kind: "main", cell: waiting },
      ]}
    />
  );
}

function Dags({ ids }: { ids: string[] }) {
  const all = [...new Set(ids)];
  return (
    <span className="row dag-links">
      {all.slice(0, 2).map((id) => (
        <Link key={id} className="link" to={dagLink(id)}>
          {id}
        </Link>
      ))}
      {all.length > 2 && <span className="muted">and {all.length - 2} more</span>}
    </span>
  );
}
