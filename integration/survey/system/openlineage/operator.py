"""Stands in for the last task of some of Google's examples, which is in the tests of another provider."""

from airflow.sdk import BaseOperator


class OpenLineageTestOperator(BaseOperator):
    def __init__(self, *, file_path, **kwargs):
        super().__init__(**kwargs)
