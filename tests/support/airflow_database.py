"""The tables of an Airflow 2.7 that an import reads, with their keys, for tests and benchmarks to fill."""

import sqlalchemy as sa

metadata = sa.MetaData()
_TYPES = {"i": sa.Integer, "b": sa.Boolean, "t": sa.DateTime(timezone=True), "f": sa.Double, "j": sa.JSON, "": sa.Text}


def _table(name, columns):
    """A column is NAME[:TYPE], and begins with * if it is part of the key."""
    parts = [column.partition(":") for column in columns.split()]
    return sa.Table(
        name,
        metadata,
        *(sa.Column(n.lstrip("*"), _TYPES.get(kind, sa.LargeBinary), primary_key=n[0] == "*") for n, _, kind in parts),
    )


_INSTANCE = "*dag_id *task_id *run_id *map_index:i"
dag = _table("dag", "*dag_id is_paused:b")
dag_run = _table(
    "dag_run",
    "*id:i dag_id run_id run_type state execution_date:t data_interval_start:t data_interval_end:t queued_at:t "
    "start_date:t end_date:t conf:bytes",
)
task_instance = _table(
    "task_instance",
    f"{_INSTANCE} state try_number:i max_tries:i operator pool pool_slots:i queue priority_weight:i queued_dttm:t "
    "start_date:t end_date:t duration:f hostname pid:i updated_at:t",
)
xcom = _table("xcom", "*dag_run_id:i *task_id *map_index:i *key dag_id run_id value:bytes timestamp:t")
variable = _table("variable", "*id:i key val description is_encrypted:b")
connection = _table(
    "connection",
    "*id:i conn_id conn_type description host schema login password port:i extra is_encrypted:b is_extra_encrypted:b",
)
dataset = _table("dataset", "*id:i uri")
dataset_event = _table(
    "dataset_event",
    "*id:i dataset_id:i extra:j source_dag_id source_run_id source_task_id source_map_index:i timestamp:t",
)
taken = _table("dagrun_dataset_event", "*dag_run_id:i *event_id:i")
queue = _table("dataset_dag_run_queue", "*dataset_id:i *target_dag_id created_at:t")
_table("slot_pool", "*id:i pool slots:i description include_deferred:b")
_table("dag_run_note", "*dag_run_id:i content")
_table("task_instance_note", f"{_INSTANCE} content")
_table("rendered_task_instance_fields", f"{_INSTANCE} rendered_fields:j")
sa.Index("run_of_dag", dag_run.c.dag_id, dag_run.c.run_id)
sa.Index("instance_of_run", task_instance.c.dag_id, task_instance.c.run_id)
sa.Index("xcom_of_instance", *xcom.c["dag_id", "task_id", "run_id", "map_index"])
