"""What authors build DAGs from, and what their tasks use while they run."""
