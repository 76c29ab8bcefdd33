pattern: ingest
source: pos_orders
owner: sales
landing: landing/pos
table: orders
checks:
  - not_null: [order_id, store, cents]
  - unique: order_id
  - row_count_min: 1
