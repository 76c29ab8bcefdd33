"""Airflow 2's dialect: how a file is known to be written in it, and what its old names mean here."""
