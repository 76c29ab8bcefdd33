from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from tests.support import airflow_database as a
from tests.support.simulation import USER
from tradewind.cutover import resources
from tradewind.cutover.database import Database
from tradewind.cutover.importing import Import


class Airflow:
    """A database to fill. Its DAG `d` runs hourly, and hour 0 began five hours before this one."""

    def __init__(self, path, store):
        self.url, self.store = f"sqlite:///{path}", store
        self.start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=5)
        self.engine = sa.create_engine(self.url, poolclass=sa.StaticPool)
        self.do(sa.text("PRAGMA synchronous = OFF"))
        a.metadata.create_all(self.engine)
        self.add(a.dag, dag_id="d", is_paused=False)

    def do(self, statement):
        with self.engine.begin() as db:
            return db.execute(statement)

    def add(self, table, **row):
        return self.do(table.insert().values(row)).inserted_primary_key[0]

    def hour(self, number):
        return self.start + timedelta(hours=number)

    def run(self, hour, state="success", tasks=None, **columns):
        at, end, ids = self.hour(hour), self.hour(hour + 1), {"dag_id": "d", "run_id": f"r{hour}"}
        for task_id, task_state in (tasks or {"a": state}).items():
            usual = {"map_index": -1, "pool": "default_pool", "pool_slots": 1, "updated_at": self.start}
            self.add(
                a.task_instance, task_id=task_id, state=task_state, try_number=int(bool(task_state)), **ids, **usual
            )
        dates = {"execution_date": at, "data_interval_start": at, "data_interval_end": end}
        return self.add(a.dag_run, **{"run_type": "scheduled", "state": state, **ids, **dates} | columns)

    def xcom(self, hour, key, value):
        place = {"dag_run_id": hour, "dag_id": "d", "run_id": f"r{hour}", "task_id": "a", "map_index": -1}
        self.add(a.xcom, key=key, value=value, timestamp=self.start, **place)

    def bring(self, *patterns, start_date=None, key=None, dry_run=False, **options):
        """Returns what was imported, and what was left behind."""
        source = Database(self.url, key)
        try:
            job = Import(self.store, source, USER, dry_run=dry_run, **options)
            job.counts += resources.bring(self.store, source, USER, dry_run)
            job.everything(patterns, start_date)
        finally:
            source.close()
        return +job.counts, "\n".join(source.left.lines())


@pytest.fixture
def airflow(tmp_path, store):
    made = Airflow(tmp_path / "an airflow.db", store)
    yield made
    made.engine.dispose()
