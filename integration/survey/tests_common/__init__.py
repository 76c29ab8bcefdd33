"""Stands in for the unpublished package of this name, which Airflow's examples and its providers' tests import."""

RUNNING_TESTS_AGAINST_AIRFLOW_PACKAGES = True
