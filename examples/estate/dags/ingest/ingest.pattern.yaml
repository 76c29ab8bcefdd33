inputs:
  source: {type: string, pattern: "^[a-z0-9_]+$"}
  owner: string
  schedule: {type: string, default: "@daily"}
  landing: {type: string, description: The folder that gets one CSV file a day}
  table: {type: string, pattern: "^[a-z0-9_]+$"}
  checks: {type: array, minItems: 1}
dag:
  dag_id: ingest__<<source>>
  schedule: <<schedule>>
  default_args: {owner: <<owner>>}
  tasks:
    - id: wait
      uses: airflow.providers.standard.sensors.filesystem.FileSensor
      with: {fs_conn_id: files, filepath: {$t: "<<landing>>/{{ ds }}.csv"}, deferrable: true}
    - id: stage
      needs: [wait]
      call: warehouse.stage
      with: {file: {$t: "<<landing>>/{{ ds }}.csv"}, table: <<table>>}
      checks: {conn_id: warehouse, table: staging_<<table>>, where: {day: {$t: "{{ ds }}"}}, rules: <<checks>>}
    - id: publish
      needs: [stage]
      call: warehouse.publish
      with: {table: <<table>>}
      outlets: ["warehouse://raw/<<table>>"]
