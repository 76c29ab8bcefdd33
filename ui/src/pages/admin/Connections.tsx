import { send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { Badge } from "../../design";
import { ConnectionEditor } from "./ConnectionEditor";
import { Records, usePaging } from "./Records";

export function Connections() {
  const { pattern, page } = usePaging();
  const params = { ...page, connection_id_pattern: pattern, order_by: ["connection_id" as const] };
  return (
    <Records
      noun="Connection"
      about="Hooks and operators find hosts and credentials here. Those in the environment or a secrets backend are not listed."
      query={useGet("/api/v2/connections", params, { keep: true, topics: ["audit"] })}
      rows={(reply) => reply.connections}
      total={(reply) => reply.total_entries}
      name={(row) => row.connection_id}
      columns={[
        { title: "Id", cell: (row) => <strong>{row.connection_id}</strong> },
        { title: "Type", cell: (row) => row.conn_type && <Badge>{row.conn_type}</Badge> },
        { title: "Host", minor: true, cell: (row) => <code>{[row.host, row.port].filter(Boolean).join(":")}</code> },
        { title: "Description", kind: "main", minor: true, cell: (row) => row.description },
      ]}
      editor={ConnectionEditor}
      remove={{
        act: (row) => send("delete", "/api/v2/connections/{connection_id}", { connection_id: row.connection_id }),
        warning: "Tasks that use it will fail, and its secrets cannot be brought back.",
      }}
    />
  );
}
