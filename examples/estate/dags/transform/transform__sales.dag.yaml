tags: [transform]
schedule: {any: ["warehouse://raw/orders", "warehouse://raw/products"]}
default_args: {owner: sales}
tasks:
  - id: build
    call: warehouse.run
    with: {script: {$f: sales.sql}}
    checks:
      conn_id: warehouse
      table: mart_sales
      unique: [day, store, category]
      rules:
        - {name: each day adds up to its orders, sql: {$f: differences.sql}}
    outlets: ["warehouse://mart/sales"]
