"""Evaluates authors' own timetables for the scheduler, which never imports them."""

import json
from datetime import datetime

from tradewind.model.errors import Invalid
from tradewind.model.jobs import InferInterval, ListSlots
from tradewind.runtime.loading import resolve
from tradewind.schedules import Custom, Slot
from tradewind.sdk.time_values import to_pendulum, to_utc
from tradewind.sdk.timetables import DataInterval, TimeRestriction, Timetable, interval_of


def list_slots(job: ListSlots) -> list[Slot]:
    timetable = _load(job.schedule)
    earliest, latest = (to_pendulum(each) if each else None for each in (job.bounds.earliest, job.bounds.latest))
    restriction = TimeRestriction(earliest, latest, job.bounds.catchup)
    slots: list[Slot] = []
    last = job.last
    while timetable.can_be_scheduled and len(slots) < job.count:
        info = timetable.next_dagrun_info(
            last_automated_data_interval=interval_of(last) if last else None, restriction=restriction
        )
        if info is None:
            break
        slot = _slot(job.schedule, getattr(info, "run_after", None), getattr(info, "data_interval", None))
        if last is not None and slot.start <= last.start:
            raise Invalid(
                f"The timetable {job.schedule.classpath} does not advance: after the run of {last.start} it gave "
                f"{slot.start}. Each interval must start later than last_automated_data_interval does."
            )
        slots.append(last := slot)
    return slots


def infer_interval(job: InferInterval) -> Slot:
    interval = _load(job.schedule).infer_manual_data_interval(run_after=to_pendulum(job.run_after))
    return _slot(job.schedule, job.run_after, interval)


def _load(schedule: Custom) -> Timetable:
    try:
        kind: type[Timetable] = resolve(schedule.classpath)
    except (ImportError, AttributeError) as error:
        raise Invalid(
            f"The timetable {schedule.classpath} cannot be imported ({error}). Put its module in the plugins folder."
        ) from error
    return kind.deserialize(json.loads(schedule.data))


def _slot(schedule: Custom, run_after: datetime | None, interval: DataInterval | None) -> Slot:
    if run_after is None or not isinstance(interval, DataInterval):
        raise Invalid(
            f"The timetable {schedule.classpath} gave no data interval. Return a DagRunInfo from next_dagrun_info "
            "and a DataInterval from infer_manual_data_interval."
        )
    try:
        slot = Slot(to_utc(run_after), to_utc(interval.start), to_utc(interval.end))
    except Invalid as error:
        raise Invalid(f"The timetable {schedule.classpath} gave a bad date: {error}") from None
    if slot.end < slot.start:
        raise Invalid(
            f"The timetable {schedule.classpath} gave an interval that ends ({slot.end}) before it starts "
            f"({slot.start}). Put the earlier time first."
        )
    return slot
