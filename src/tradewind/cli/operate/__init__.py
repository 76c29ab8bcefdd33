"""Commands that show and change DAGs, runs and what tasks use."""
