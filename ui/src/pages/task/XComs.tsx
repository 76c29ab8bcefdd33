import { useGet } from "../../api/hooks";
import { Empty, ErrorNote, Loaded, Pager, Table } from "../../design";
import type { Selection } from "../../shell/registry";
import { usePaging } from "../dag/paging";
import { TASK } from "../dag/queries";
import { instanceParams } from "../dag/selection";
import { Value } from "./Details";

export function XComs(of: Selection) {
  const { page, pager } = usePaging();
  const list = useGet(`${TASK}/xcomEntries`, { ...instanceParams(of), ...page }, { keep: true });
  return (
    <Loaded query={list}>
      {({ xcom_entries, total_entries }) => (
        <div>
          <Table
            label="XComs"
            rows={xcom_entries}
            rowKey={(entry) => `${entry.key} ${entry.timestamp}`}
            empty={<Empty title="No XComs">What the task returns or pushes appears here.</Empty>}
            columns={[
              { title: "Key", cell: (entry) => <code>{entry.key}</code> },
              { title: "Value", kind: "main", cell: (entry) => <Stored of={of} name={entry.key} /> },
            ]}
          />
          <Pager {...pager} total={total_entries} />
        </div>
      )}
    </Loaded>
  );
}

/** It may be large, so it is read once: a new value has a new timestamp, and so a new row. */
function Stored({ of, name }: { of: Selection; name: string }) {
  const { data, error } = useGet(
    `${TASK}/xcomEntries/{xcom_key}`,
    { ...instanceParams(of), xcom_key: name },
    { topics: [], fresh: true },
  );
  return data ? <Value value={data.value} /> : <ErrorNote error={error} />;
}
