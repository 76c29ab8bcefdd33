"""Moments, each of which came some time after the last of those that it had to wait for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["work", "sensor_slack", "outside", "retry", "rerun", "pool", "schedule", "other"]


class Place(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str | None = None
    map_index: int = -1


@dataclass(eq=False, slots=True)
class Event:
    """`kind` says what the `seconds` since its last input went on."""

    at: float
    kind: Kind
    place: Place
    find_inputs: Callable[[], Iterable["Event | None"]] = tuple
    # For a start, its pool.
    detail: str = ""
    # It is the end of a task instance's last try, which began at this time.
    began: float | None = None
    inputs: list["Event"] = field(default_factory=list)
    seconds: float = 0
    # For a start in a full pool: the end that made room. It is found like an input, but is on no path.
    behind: "Event | None" = None

    @property
    def is_anchored(self) -> bool:
        """Whether it would come no sooner if its inputs did."""
        return self.kind == "schedule" or self.behind is not None or not self.inputs


class Network:
    """All that one event waited for, back to `since`."""

    def __init__(self, last: Event, since: float) -> None:
        self.last, self.events = last, list[Event]()
        done: set[Event] = set()
        stack, seen = [(last, iter(last.find_inputs()))], {last}
        while stack:
            event, inputs = stack[-1]
            for each in inputs:
                if each is None or each.at < since or (each in seen and each not in done):
                    continue
                event.inputs += [each] * (each is not event.behind)
                if each not in seen:
                    seen.add(each)
                    stack.append((each, iter(each.find_inputs())))
                    break
            else:
                # Times that different machines took may be slightly out of order.
                ready = max((each.at for each in event.inputs), default=event.at)
                event.at = max(event.at, ready)
                event.seconds, event.behind = event.at - ready, event.behind if event.behind in done else None
                done.add(stack.pop()[0])
                self.events.append(event)

    def path(self) -> list[Event]:
        chain = [self.last]
        while chain[-1].inputs:
            chain.append(max(chain[-1].inputs, key=lambda each: each.at))
        return chain[::-1]

    def finish(self, cuts: Mapping[Event, float]) -> float:
        """When the last event would have come, had these taken so many seconds less and all else as long as it did."""
        times: dict[Event, float] = {}
        for event in self.events:
            ready = max(map(times.__getitem__, event.inputs), default=event.at)
            time = event.at if event.is_anchored else ready + event.seconds
            if event.behind:
                time -= event.behind.at - times[event.behind]
            times[event] = max(ready, time - cuts.get(event, 0))
        return times[self.last]

    def slack(self) -> dict[Event, float]:
        """How much later each could have come without moving the last."""
        latest = {self.last: self.last.at}
        for event in reversed(self.events):
            limits = dict.fromkeys(event.inputs, latest[event] - (0 if event.is_anchored else event.seconds))
            if event.behind:
                limits[event.behind] = latest[event] - (event.at - event.behind.at)
            for each, limit in limits.items():
                latest[each] = min(latest.get(each, limit), limit)
        return {event: max(0, time - event.at) for event, time in latest.items()}
