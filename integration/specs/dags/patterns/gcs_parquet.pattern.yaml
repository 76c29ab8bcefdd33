# dags/patterns/gcs_parquet.pattern.yaml
inputs:
  source: {type: string, pattern: "^[a-z0-9_]+$"}
  owner: string
  schedule: {type: string, default: "@daily"}
  landing_prefix: string
  target: string
  partition_field: string
  publishes: {type: string, format: uri}
  quality_checks: {type: array, default: [], items: {required: [type], properties: {type: {enum: [not_null, row_count_min]}}}}
dag:
  dag_id: ingest__<<source>>
  schedule: <<schedule>>
  default_args: {owner: <<owner>>, retries: 3, retry_delay: 5m}
  tasks:
    - id: load
      uses: airflow.providers.google.cloud.transfers.gcs_to_bigquery.GCSToBigQueryOperator
      with:
        bucket: retail-landing
        source_objects: [{$t: "<<landing_prefix>>/{{ ds }}/*.parquet"}]
        destination_project_dataset_table: {$t: "<<target>>${{ ds_nodash }}"}
        source_format: PARQUET
        write_disposition: WRITE_TRUNCATE
        time_partitioning: {type: DAY, field: <<partition_field>>}
    - id: check                      # becomes check_0, check_1, ...
      for_each: <<quality_checks>>
      needs: [load]
      uses: airflow.providers.google.cloud.operators.bigquery.BigQueryCheckOperator
      params: {table: <<target>>, check: <<item>>}
      with: {sql: {$t: {$f: checks/<<item.type>>.sql}}, use_legacy_sql: false}
    - {id: publish, needs: [load, check], outlets: [<<publishes>>]}
