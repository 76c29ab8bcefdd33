"""The Celery executor. Messages carry tickets only, so it needs no result backend."""
