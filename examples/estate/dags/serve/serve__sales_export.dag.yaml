tags: [serve]
schedule: ["warehouse://mart/sales"]
default_args: {owner: sales}
tasks:
  - id: export
    call: warehouse.export
    with: {sql: "SELECT * FROM mart_sales ORDER BY day, store, category", file: exports/sales.csv}
