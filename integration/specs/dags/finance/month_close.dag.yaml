# dags/finance/month_close.dag.yaml
$schema: tradewind/v1
dag_id: month_close
timezone: America/New_York
start_date: 2026-01-01
schedule:
  business_day: 5
  after: month_end
  at: "18:30"
  calendar: {all_open: [XNYS, XFED], closed: [{file: shutdown.txt}]}
default_args: {owner: finance, retries: 2, retry_delay: 5m}
on_failure_callback: common.callbacks.page_oncall
tasks:
  - {id: funds, call: finance.close.list_funds}
  - id: value
    call: finance.close.value_fund
    with: {as_of: {$t: "{{ business_date }}"}}   # the month end being closed
    expand: {fund: {$x: funds}}
  - id: post
    uses: airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator
    needs: [value]
    with: {conn_id: ledger, sql: {$t: {$f: post.sql}}}
    outlets: ["ledger://month_close"]
