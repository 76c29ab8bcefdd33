import { SearchX } from "lucide-react";
import { useGet } from "../../api/hooks";
import { Card, Empty, Loaded, SearchBox, Table } from "../../design";
import { setSearch } from "../../lib/router";
import { matcher } from "../../lib/text";
import { usePaging } from "./Records";

export function Settings() {
  const { text } = usePaging();
  const matches = matcher(text);
  const query = useGet("/api/v2/config", {}, { topics: [] });
  const version = useGet("/api/v2/version", {}, { topics: [] }).data?.tradewind_version;
  return (
    <>
      <div className="row wrap">
        <SearchBox label="Search settings" value={text} onChange={(q) => setSearch({ q })} />
        <span className="muted">Those in force in Tradewind {version}. They are read at its start.</span>
      </div>
      <Card flush className="records">
        <Loaded query={query}>
          {({ sections }) => (
            <Table
              label="Settings"
              rows={sections
                .flatMap(({ name, options }) => options.map((option) => ({ section: name, ...option })))
                .filter((row) => matches(row.section, row.key, row.value))}
              rowKey={(row) => `${row.section} ${row.key}`}
              empty={<Empty icon={SearchX} title="No setting matches" />}
              columns={[
                { title: "Section", cell: (row) => <span className="muted">{row.section}</span> },
                { title: "Key", cell: (row) => <strong>{row.key}</strong> },
                { title: "Value", kind: "main", cell: (row) => <code>{row.value}</code> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}
