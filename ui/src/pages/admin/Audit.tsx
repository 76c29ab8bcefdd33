import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Card, Empty, Loaded, Pager, SearchBox, Table, Time } from "../../design";
import { useDebounced } from "../../lib/hooks";
import { dagLink, runLink, taskLink } from "../../lib/links";
import { Link, setSearch, useSearch } from "../../lib/router";

const FILTERS = { event: "Event", user: "User", dag: "DAG" };

export function Audit() {
  const search = useSearch();
  const settled = new URLSearchParams(useDebounced(search.toString()));
  const [event_pattern, owner_pattern, dag_id_pattern] = Object.keys(FILTERS).map((key) => settled.get(key) ?? "");
  const offset = Number(settled.get("offset")) || 0;
  const query = useGet(
    "/api/v2/eventLogs",
    { event_pattern, owner_pattern, dag_id_pattern, offset, limit: 50, order_by: ["-event_log_id"] },
    { keep: true, topics: ["audit"] },
  );
  return (
    <>
      <div className="row wrap">
        {Object.entries(FILTERS).map(([key, label], n) => (
          <SearchBox
            key={key}
            label={label}
            shortcut={!n}
            value={search.get(key) ?? ""}
            onChange={(text) => setSearch({ [key]: text, offset: null })}
          />
        ))}
      </div>
      <Card flush className="records">
        <Loaded query={query}>
          {(reply) => (
            <Table
              label="Audit log"
              rows={reply.event_logs}
              rowKey={(row) => row.event_log_id}
              empty={<Empty title="No event matches" />}
              columns={[
                { title: "When", cell: (row) => <Time at={row.when} /> },
                { title: "User", cell: (row) => row.owner },
                { title: "Event", cell: (row) => <strong>{row.event}</strong> },
                { title: "About", cell: (row) => <Subject event={row} /> },
                {
                  title: "Details",
                  kind: "main",
                  minor: true,
                  cell: (row) => <Details extra={row.extra} />,
                },
              ]}
            />
          )}
        </Loaded>
        <Pager
          offset={offset}
          limit={50}
          total={query.data?.total_entries ?? 0}
          onChange={(to) => setSearch({ offset: to || null })}
        />
      </Card>
    </>
  );
}

function Subject({ event: { dag_id: dag, run_id: run, task_id: task, map_index } }: { event: Schema["AuditEvent"] }) {
  if (!dag) return null;
  const to = run && task ? taskLink(dag, run, task, map_index) : run ? runLink(dag, run) : dagLink(dag);
  const text = [dag, run, task].filter(Boolean).join(" › ");
  return (
    <Link className="link clip value" to={to} title={text}>
      {text}
    </Link>
  );
}

function Details({ extra }: { extra: string | null }) {
  return Object.entries(JSON.parse(extra ?? "{}") as object).map(([name, value]) => (
    <span key={name} className="detail">
      <span className="muted">{name.replaceAll("_", " ")}</span>{" "}
      {typeof value === "string" ? value : JSON.stringify(value)}{" "}
    </span>
  ));
}
