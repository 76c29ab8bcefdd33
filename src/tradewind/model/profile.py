"""What Airflow 2 and 3 do differently with the same file, as decided for one DAG."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

UNSETTLED = "No run is scheduled until the DAG's Airflow version is known"


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The defaults are Airflow 3.4's. A DAG's own `catchup`, timetable and batching go before them."""

    airflow_version: Literal[2, 3] = 3
    # A cron string's or a timedelta's run is dated by the start of the interval that has just ended.
    cron_intervals: bool = False
    delta_intervals: bool = False
    catchup: bool = False
    batch_asset_events: bool = False
    daily_if_omitted: bool = False
    # Manual and asset-triggered runs have a logical date and an interval too, and a run's id holds its logical date.
    dates_all_runs: bool = False
    # `max_active_tasks` counts the tasks of all the DAG's runs together.
    limits_tasks_over_runs: bool = False

    # Its code may use `execution_date` and its kin, Airflow 2's `xcom_pull`, and SLAs.
    old_names: bool = False
    # Which of the first five fields the DAG's arguments leave in force. Only these carry over from its past runs.
    relied_on: tuple[str, ...] = ()
    # What decided the version; None if nothing did. The reason says it in words, to follow "because".
    basis: Literal["argument", "history", "file", "setting"] | None = None
    reason: str = ""
    # Set if nothing decided and the runs would differ: how, and which line settles it. No run is scheduled meanwhile.
    unsettled: str | None = None

    @property
    def rules(self) -> "Profile":
        """Just what bears on runs."""
        return replace(self, old_names=False, relied_on=(), basis=None, reason="", unsettled=None)

    def for_jobs(self) -> "Profile":
        """Without the explanations, which no attempt reads."""
        return replace(self.rules, old_names=self.old_names)

    def __str__(self) -> str:
        return self.unsettled or f"Airflow {self.airflow_version}" + f", because {self.reason}" * bool(self.reason)


AIRFLOW_3 = Profile()
AIRFLOW_2 = Profile(
    airflow_version=2,
    cron_intervals=True,
    delta_intervals=True,
    catchup=True,
    batch_asset_events=True,
    daily_if_omitted=True,
    dates_all_runs=True,
    limits_tasks_over_runs=True,
)
