"""EmptyOperator."""

from tradewind.sdk.context import Context
from tradewind.sdk.operator import BaseOperator


class EmptyOperator(BaseOperator):
    """A joint in the graph. Unless it has callbacks or outlets, it succeeds without a process."""

    ui_color = "#e8f7e4"
    inherits_from_empty_operator = True

    def execute(self, context: Context) -> None:
        pass
