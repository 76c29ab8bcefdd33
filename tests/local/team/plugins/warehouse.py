from airflow.hooks.base import BaseHook
from airflow.models import BaseOperator


class WarehouseHook(BaseHook):
    def run(self, sql):
        return f"{self.get_connection('warehouse').host}: {sql.strip()}"


class LoadOperator(BaseOperator):
    template_fields = ("sql",)
    template_ext = (".sql",)

    def __init__(self, *, sql, **kwargs):
        super().__init__(**kwargs)
        self.sql = sql

    def execute(self, context):
        return WarehouseHook().run(self.sql)
