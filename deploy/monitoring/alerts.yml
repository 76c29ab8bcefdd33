# Every API server reports the whole installation, so these take the max over servers, never the sum.
# They expect the scrape job of docs/monitoring.md, named tradewind.
groups:
  - name: tradewind
    rules:
      - alert: TradewindUnreachable
        expr: absent(up{job="tradewind"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No API server gives metrics
          description: The API servers or the database are down, or the scrape's API key has ended.
      - alert: TradewindComponentDown
        expr: max by (job, kind) (tradewind_components{kind=~"scheduler|dag_processor"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.kind }} is alive
      - alert: TradewindRunFailed
        expr: max by (job, dag_id) (increase(tradewind_runs_ended_total{state="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A run of {{ $labels.dag_id }} has failed
      - alert: TradewindImportErrors
        expr: max by (job) (tradewind_import_errors) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some DAG files cannot be parsed
          description: Run `tradewind dags list-import-errors`.
      - alert: TradewindQueueNotServed
        expr: max by (job, queue) (tradewind_queue_wait_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: A task has waited 10 minutes for a worker of queue {{ $labels.queue }}
      - alert: TradewindPoolExhausted
        expr: >-
          max by (job, pool) (tradewind_pool_use_slots{state="occupied"}) >= max by (job, pool) (tradewind_pool_slots)
          and max by (job, pool) (tradewind_pool_use_slots{state="scheduled"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has been full for 30 minutes, and tasks wait for it
      - alert: TradewindSlowParse
        expr: max by (job) (tradewind_parse_slowest_seconds) > 20
        for: 15m
        labels: {severity: info}
        annotations:
          summary: A DAG file takes over 20 seconds to parse, and the default limit is 30
