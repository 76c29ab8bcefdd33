"""The functions and classes that the cases name."""

from datetime import date, datetime, time, timedelta

from airflow.sdk import BaseOperator, BaseSensorOperator
from airflow.sdk.bases.notifier import BaseNotifier


def extract():
    return [1, 2]


def report(*args, **kwargs):
    return {"total": 3}


def add(x=0, y=0):
    return x + y


def invite(email):
    return email


def alert(context, channel=None):
    print(channel)


def documentation(team="nobody"):
    return f"Ask {team}"


def same_day(logical_date):
    return logical_date


def accepts(response):
    return response == "yes"


class Notifier(BaseNotifier):
    def __init__(self, channel):
        super().__init__()
        self.channel = channel

    def notify(self, context):
        print(self.channel)


class Copy(BaseOperator):
    """Takes any value, in a field that is templated and in one that is not."""

    template_fields = ("source",)
    template_ext = (".sql",)

    def __init__(self, source=None, option=None, **kwargs):
        super().__init__(**kwargs)
        self.source = source
        self.option = option


class Wait(BaseSensorOperator):
    def __init__(self, option=None, **kwargs):
        super().__init__(**kwargs)
        self.option = option


class Typed(BaseOperator):
    """Its annotations say how text is to be read."""

    def __init__(
        self,
        every: timedelta | None = None,
        since: "datetime | None" = None,
        either: timedelta | float = 0,
        several: list[timedelta] | None = None,
        text: str | timedelta = "",
        day: date | None = None,
        at: time | None = None,
        **kwargs,
    ):
        super().__init__(**kwargs)
        self.option = [every, since, either, several, text, day, at]
