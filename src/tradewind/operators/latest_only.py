"""LatestOnlyOperator."""

from tradewind.model.states import RunType
from tradewind.sdk.branching import BaseBranchOperator, Choice
from tradewind.sdk.context import Context
from tradewind.sdk.timetables import DataInterval, TimeRestriction
from tradewind.sdk.timezone import utcnow


class LatestOnlyOperator(BaseBranchOperator):
    """Skips its children in every run but the latest scheduled one. A manual run always counts as the latest."""

    ui_color = "#e9ffdb"

    def choose_branch(self, context: Context) -> Choice:
        run, children = context["dag_run"], sorted(self.downstream_task_ids)
        if run.run_type == RunType.MANUAL or run.data_interval_end is None:
            return children
        following = self.dag.timetable.next_dagrun_info(
            last_automated_data_interval=DataInterval(run.data_interval_start, run.data_interval_end),
            restriction=TimeRestriction(earliest=None, latest=None, catchup=True),
        )
        return children if following is None or run.data_interval_end < utcnow() <= following.run_after else []
