"""Leaving a running Airflow: importing its history, comparing with it, and moving DAGs over and back."""
