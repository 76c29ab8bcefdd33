tags: [finance]
timezone: America/New_York
schedule: {business_day: 5, after: month_end, at: "18:30", calendar: books}
catchup: true
end_date: 2026-02-28  # The sample data has one month end.
is_paused_upon_creation: true
default_args: {owner: finance}
tasks:
  - id: complete
    checks:
      conn_id: warehouse
      table: mart_sales
      rules:
        - {name: the last day is in, row_count_min: 1, where: {day: {$t: "{{ business_date }}"}}}
        - {name: every product is known, sql: "SELECT * FROM mart_sales WHERE category = 'unknown'"}
  - {id: stores, needs: [complete], call: finance.close.stores}
  - {id: close, call: finance.close.close_store, expand: {store: {$x: stores}}}
  - id: post
    needs: [close]
    call: warehouse.export
    with: {sql: "SELECT * FROM ledger ORDER BY month, store", file: exports/ledger.csv}
    outlets: ["warehouse://ledger"]
