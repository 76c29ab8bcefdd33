start_date: 2026-01-29
max_active_runs: 1
is_paused_upon_creation: false
default_args: {retries: 2, retry_delay: 1m, execution_timeout: 1h}
