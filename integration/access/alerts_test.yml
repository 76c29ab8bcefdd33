rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tradewind", instance="a"}', values: 1x9 0x30}
      - {series: 'up{job="tradewind", instance="b"}', values: 1x19 0x20}
      - {series: 'tradewind_components{job="tradewind", kind="scheduler"}', values: 1x4 0x35}
      - {series: 'tradewind_components{job="tradewind", kind="worker"}', values: 0x40}
      - {series: 'tradewind_runs_ended_total{job="tradewind", dag_id="d", state="failed"}', values: 0x4 1x35}
      - {series: 'tradewind_import_errors{job="tradewind"}', values: 2x40}
      - {series: 'tradewind_queue_wait_seconds{job="tradewind", queue="gpu"}', values: 0+60x40}
      - {series: 'tradewind_parse_slowest_seconds{job="tradewind"}', values: 1x4 25x35}
      - {series: 'tradewind_pool_slots{job="tradewind", pool="db"}', values: 2x40}
      - {series: 'tradewind_pool_use_slots{job="tradewind", pool="db", state="occupied"}', values: 2x40}
      - {series: 'tradewind_pool_use_slots{job="tradewind", pool="db", state="scheduled"}', values: 5x40}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TradewindComponentDown"}', value: 1}
          - {labels: '{alertname="TradewindRunFailed"}', value: 1}
          - {labels: '{alertname="TradewindImportErrors"}', value: 1}
          - {labels: '{alertname="TradewindQueueNotServed"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TradewindUnreachable"}', value: 1}
          - {labels: '{alertname="TradewindComponentDown"}', value: 1}
          - {labels: '{alertname="TradewindImportErrors"}', value: 1}
          - {labels: '{alertname="TradewindQueueNotServed"}', value: 1}
          - {labels: '{alertname="TradewindPoolExhausted"}', value: 1}
          - {labels: '{alertname="TradewindSlowParse"}', value: 1}
