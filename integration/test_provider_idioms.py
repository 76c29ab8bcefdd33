"""Providers that lean on the SDK's finer points while a DAG is built."""

from tradewind import DAG, EmptyOperator, compat


def test_snowparks_session_is_no_missing_argument():
    compat.install()
    from airflow.sdk import task

    with DAG("d") as dag:

        @task.snowpark
        def count(session, table):
            return session.table(table).count()

        count(table="rides")
    assert dag["count"].op_kwargs == {"session": None, "table": "rides"}


def test_a_databricks_workflow_that_is_wired_before_it_is_filled():
    compat.install()
    from airflow.providers.databricks.operators.databricks import DatabricksNotebookOperator
    from airflow.providers.databricks.operators.databricks_workflow import DatabricksWorkflowTaskGroup

    with DAG("d") as dag:
        group = DatabricksWorkflowTaskGroup(group_id="flow", databricks_conn_id="bricks")
        EmptyOperator(task_id="first") >> group >> EmptyOperator(task_id="last")
        with group:
            DatabricksNotebookOperator(task_id="book", notebook_path="/book", source="WORKSPACE", job_cluster_key="k")
    assert (dag["flow.launch"].upstream_task_ids, dag["flow.book"].downstream_task_ids) == ({"first"}, {"last"})
