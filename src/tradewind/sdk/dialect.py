"""The SDK's one door to Airflow 2's dialect, which lives in `compat` and is imported when first needed."""

from typing import TYPE_CHECKING, Any

from tradewind.model.profile import Profile

# While a file is executed for a run: the profile that the run's DAG was stored with.
stored: Profile | None = None

if TYPE_CHECKING:
    from tradewind.compat.airflow2.seams import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        from tradewind.compat.airflow2 import seams

        globals()[name] = value = getattr(seams, name)
        return value


class Model(type):
    """For the classes that are tables in Airflow, on which old code looks for columns and queries."""

    if not TYPE_CHECKING:

        def __getattr__(cls, name: str) -> Any:
            return __getattr__("class_attribute")(cls, name)
