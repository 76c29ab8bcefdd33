"""Metrics and traces. They are read from the database, so the scheduler does no work for them."""
