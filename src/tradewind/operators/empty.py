"""Operators that do no work."""

from tradewind.sdk.context import Context
from tradewind.sdk.operator import BaseOperator


class EmptyOperator(BaseOperator):
    """A joint in the graph. Unless it has callbacks or outlets, it succeeds without a process."""

    ui_color = "#e8f7e4"
    inherits_from_empty_operator = True

    def execute(self, context: Context) -> None:
        pass


class SmoothOperator(BaseOperator):
    """Airflow's joke: it logs a link to the song."""

    ui_color = "#e8f7e4"
    yt_link = "https://www.youtube.com/watch?v=4TYv2PhG89A"

    def execute(self, context: Context) -> None:
        print(f"Smooth Operator, by Sade: {self.yt_link}")
