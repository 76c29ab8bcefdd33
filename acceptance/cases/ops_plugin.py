"""A plugin's macros are found under its name, and an operator's extra link is stored whether or not the task succeeds."""

from airflow.sdk import DAG
from ops_plugin_parts import Echo

with DAG("ops_plugin"):
    Echo(task_id="good", text="{{ macros.ops_plugin.shout('hello') }}")
    Echo(task_id="bad", text="fail")
