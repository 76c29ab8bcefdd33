"""Airflow's REST API v2. Routes translate: `queries` reads, and `operations` changes."""
