"""Which engine a DAG belongs to, once it has been imported from Airflow."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Step = Literal["imported", "pausing", "taken", "draining", "recording", "resuming"]


class Cutover(Struct, frozen=True, kw_only=True):
    """A take-over leads from "imported" to "taken", and a hand-back on from there to "imported" again."""

    step: Step = "imported"
    # Whether it was paused on the engine that it is leaving, and so will be on the other.
    was_paused: bool = False
    # Airflow's changes before this time are in the runs that have been imported,
    read_at: datetime
    # which are all of those since `start_date` if an import has got to its end.
    is_complete: bool = False
    start_date: datetime | None = None
    # When the take-over began, by Airflow's clock.
    pausing_since: datetime | None = None

    @property
    def creates_runs(self) -> bool:
        return self.step == "taken"

    @property
    def starts_runs(self) -> bool:
        return self.step in ("taken", "draining")

    @property
    def command(self) -> str:
        """The one that moves it on."""
        return "take-over" if self.step in ("imported", "pausing") else "hand-back"

    def __str__(self) -> str:
        if self.step == "imported":
            return "belongs to Airflow, and starts no run here until it is taken over"
        return "has been taken over" if self.step == "taken" else f"is in the middle of a {self.command}"
