__version__ = "0.1.0"

# The Airflow release whose behaviour Tradewind follows, and which it reports to providers and API clients.
AIRFLOW_VERSION = "3.4.1"
