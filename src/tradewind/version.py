__version__ = "0.1.0"

# The Airflow release whose behaviour Tradewind follows, and which it reports to providers and API clients.
AIRFLOW_VERSION = "3.4.1"

# Of the messages between processes: a worker and the API, a scheduler and its supervisor, the supervisor and jobs.
# A change that an older process would misread raises it.
PROTOCOL = 1
# Of stored DAGs and snapshots. A change that an older reader would misread raises it.
FORMAT = 1
# The exit status of a process that was started by another version, as after `pip install` under a running server.
UPGRADED = 75


def leave_unless_speaking(protocol: str) -> None:
    if protocol != str(PROTOCOL):
        raise SystemExit(UPGRADED)
