"""A close on the fifth business day after each month end, and a report that runs when the ledger has been written."""

from datetime import datetime
from zoneinfo import ZoneInfo

from tradewind import DAG, Asset, Calendar, CalendarSchedule, get_current_context, task

LEDGER = Asset("example_ledger")
SCHEDULE = CalendarSchedule(business_day=5, after="month_end", at="18:30", calendar=Calendar("XNYS"))
START = datetime(2026, 1, 1, tzinfo=ZoneInfo("America/New_York"))

with DAG("example_month_end", schedule=SCHEDULE, start_date=START, tags=["example"], doc_md=__doc__):

    @task(outlets=[LEDGER])
    def close() -> None:
        print("Closing the month that ended on", get_current_context().get("business_date"))

    close()

with DAG("example_ledger_report", schedule=[LEDGER], tags=["example"]):

    @task
    def report() -> None:
        print("Started by", len(get_current_context()["triggering_asset_events"][LEDGER]), "event")

    report()
