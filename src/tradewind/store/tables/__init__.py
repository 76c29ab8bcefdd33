"""The schema. `dag_run`, `task_instance` and their common columns keep Airflow's names, so that people's SQL runs.

A change here needs a migration in `migrations/versions`; a test compares the two.
"""

# ruff: noqa: F403
from tradewind.store.tables.access import *
from tradewind.store.tables.assets import *
from tradewind.store.tables.base import metadata as metadata
from tradewind.store.tables.dags import *
from tradewind.store.tables.fleet import *
from tradewind.store.tables.holds import *
from tradewind.store.tables.insights import *
from tradewind.store.tables.installation import *
from tradewind.store.tables.kept import *
from tradewind.store.tables.logs import *
from tradewind.store.tables.runs import *
from tradewind.store.tables.summaries import *
