# dags/sources/pos_orders.yaml: a second file, and the whole job
pattern: gcs_parquet
source: pos_orders
owner: sales-domain
schedule: "15 * * * *"
landing_prefix: pos/orders
target: raw_pos.orders
partition_field: order_date
quality_checks: [{type: not_null, column: order_id}, {type: row_count_min, value: 1}]
publishes: bigquery://retail-ingest/raw_pos/orders
