"""The parts of Airflow that provider packages use, and that DAG authors seldom do."""
