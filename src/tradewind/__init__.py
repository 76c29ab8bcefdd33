"""Tradewind: a workflow orchestrator that runs Airflow DAG files."""
