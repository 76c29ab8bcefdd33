"""Read-only queries, and the rows that REST and the CLI both show, in the shapes of Airflow's REST API v2."""
