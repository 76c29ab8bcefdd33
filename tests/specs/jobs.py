"""What the tests' specs call."""

from datetime import timedelta

from tradewind import BaseNotifier, BaseOperator, task


def regions():
    return ["eu", "us"]


def totals():
    return {"rows": 3, "files": ["a", "b"]}


def echo(value=None, other=None):
    return value if other is None else f"{value} {other}"


def gather(values):
    return list(values)


def shout(value):
    return value.upper()


def choose():
    return "left"


def alert(context=None, channel=None):
    print("alert", channel)


@task(retries=4)
def already_a_task():
    return 1


class Pager(BaseNotifier):
    def __init__(self, channel):
        super().__init__()
        self.channel = channel

    def notify(self, context):
        print("paged", self.channel)


class Query(BaseOperator):
    template_fields = ("sql",)
    template_ext = (".sql",)

    def __init__(self, sql, fixed=None, legacy: bool = True, patience: timedelta | None = None, **kwargs):
        super().__init__(**kwargs)
        self.sql, self.fixed = sql, fixed

    def execute(self, context):
        return self.sql
