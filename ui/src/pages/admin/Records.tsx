/** What the lists of things that people add, edit and delete have in common. */
import type { UseQueryResult } from "@tanstack/react-query";
import { Pencil, Plus, SearchX, Trash2 } from "lucide-react";
import { type ChangeEvent, type ReactNode, useState } from "react";
import { Button, Card, type Column, Empty, FormDialog, Loaded, Pager, SearchBox, Table } from "../../design";
import { useDebounced } from "../../lib/hooks";
import { setSearch, useSearch } from "../../lib/router";

const PAGE = 50;

/** The search and the page in the address, and the same for the server. */
export function usePaging() {
  const search = useSearch();
  const text = search.get("q") ?? "";
  return { text, pattern: useDebounced(text), page: { limit: PAGE, offset: Number(search.get("offset")) || 0 } };
}

export interface EditorProps<Row> {
  /** Missing for a new one. */
  row?: Row;
  onClose: () => void;
}

interface RecordsProps<Reply, Row> {
  noun: string;
  /** What they are for, shown while there are none. */
  about: ReactNode;
  query: UseQueryResult<Reply>;
  rows: (reply: Reply) => Row[];
  /** If the server does the paging. */
  total?: (reply: Reply) => number;
  name: (row: Row) => string;
  rowKey?: (row: Row) => string;
  columns: (Column<Row> | false)[];
  editor?: (props: EditorProps<Row>) => ReactNode;
  onlyNew?: boolean;
  remove?: { act: (row: Row) => Promise<unknown>; warning: string; verb?: string; unless?: (row: Row) => boolean };
}

export function Records<Reply, Row>(props: RecordsProps<Reply, Row>) {
  const { noun, name, editor: Editor, remove } = props;
  const { text, page } = usePaging();
  const [editing, edit] = useState<{ row?: Row }>();
  const [doomed, doom] = useState<Row>();
  const verb = remove?.verb ?? "Delete";
  const actions = (row: Row) => (
    <>
      {!props.onlyNew && (
        <Button kind="quiet" icon={Pencil} label={`Edit ${name(row)}`} onClick={() => edit({ row })} />
      )}
      {!remove?.unless?.(row) && (
        <Button kind="quiet" icon={Trash2} label={`${verb} ${name(row)}`} onClick={() => doom(row)} />
      )}
    </>
  );
  const empty = text ? (
    <Empty icon={SearchX} title={`No ${noun} matches`} />
  ) : (
    <Empty title={`No ${noun}s ${page.offset ? "on this page" : "yet"}`}>{props.about}</Empty>
  );
  return (
    <>
      <div className="row">
        <SearchBox label={`Search ${noun}s`} value={text} onChange={(q) => setSearch({ q, offset: null })} />
        <span className="grow" />
        {Editor && (
          <Button kind="primary" icon={Plus} onClick={() => edit({})}>
            Add {noun}
          </Button>
        )}
      </div>
      <Card flush className="records">
        <Loaded query={props.query}>
          {(reply) => (
            <>
              <Table
                label={`${noun}s`}
                rows={props.rows(reply)}
                rowKey={props.rowKey ?? name}
                columns={[...props.columns, !!Editor && { title: "Actions", kind: "actions", cell: actions }]}
                empty={empty}
              />
              {props.total && (
                <Pager
                  {...page}
                  total={props.total(reply)}
                  onChange={(offset) => setSearch({ offset: offset || null })}
                />
              )}
            </>
          )}
        </Loaded>
      </Card>
      {Editor && editing && <Editor row={editing.row} onClose={() => edit(undefined)} />}
      {remove && doomed && (
        <FormDialog
          title={`${verb} ${name(doomed)}?`}
          submit={verb}
          danger
          action={() => remove.act(doomed)}
          done={`${verb}d ${name(doomed)}`}
          onClose={() => doom(undefined)}
        >
          <p>{remove.warning}</p>
        </FormDialog>
      )}
    </>
  );
}

/** The texts of a form, and for each the props of its control. */
export function useDraft<Draft extends Record<string, string>>(initial: Draft) {
  const [draft, setDraft] = useState(initial);
  const set = (name: keyof Draft, value: string) => setDraft((old) => ({ ...old, [name]: value }));
  const bind = (name: keyof Draft) => ({
    value: draft[name],
    onChange: (event: ChangeEvent<{ value: string }>) => set(name, event.target.value),
    autoComplete: "off",
    spellCheck: false,
  });
  return { draft, bind, set };
}
