"""`@asset`, which defines an asset together with the DAG that makes it, and the sensor for asset events."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, ClassVar

from tradewind.operators.python import PythonOperator
from tradewind.sdk.asset_events import AssetEvent, InletEvents, resolved
from tradewind.sdk.assets import Asset, AssetAlias, AssetAll, AssetRef, AssetWatcher, BaseAsset, no_partitions
from tradewind.sdk.context import Context
from tradewind.sdk.dag import DAG
from tradewind.sdk.decorators import TaskDecorator
from tradewind.sdk.sensors import BaseSensorOperator, PokeReturnValue
from tradewind.sdk.signatures import parameters_of

_PROVIDED = ("self", "context", "outlet_events")


class _AssetMainOperator(PythonOperator):
    """Each of the function's parameters that has no default names an asset, and gets it."""

    def __init__(self, *, defined: BaseAsset, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._defined = defined

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        provided = dict(zip(_PROVIDED, (self._defined, context, context["outlet_events"]), strict=True))
        parameters = parameters_of(self.python_callable)
        inlets = {name: resolved(Asset.ref(name=name)) for name in parameters.required if name not in provided}
        return inlets | {name: provided[name] for name in parameters.named if name in provided}


def _make_dag(function: Any, defined: BaseAsset, outlets: list[BaseAsset], name: str, options: dict[str, Any]) -> None:
    options = {"catchup": False} | options
    with DAG(options.pop("dag_id", None) or name, **options):
        if isinstance(function, TaskDecorator):
            if "outlets" in function.kwargs:
                raise TypeError(f"@asset sets the outlets of {function.__name__}: remove them from its @task")
            function.override(outlets=outlets)()
            return
        parameters = parameters_of(function)
        if parameters.takes_args or parameters.takes_kwargs or not set(parameters.required) <= set(parameters.named):
            raise TypeError(f"Each parameter of the asset {name!r} names an asset: remove *args, **kwargs and /")
        inlets = [Asset.ref(name=other) for other in parameters.required if other not in _PROVIDED]
        _AssetMainOperator(
            task_id=function.__name__, python_callable=function, defined=defined, inlets=inlets, outlets=outlets
        )


class asset:
    """Turns a function into an asset and a DAG of one task. Other arguments go to that DAG."""

    def __init__(
        self,
        *,
        schedule: Any,
        name: str | None = None,
        uri: object = None,
        group: str | None = None,
        extra: Mapping[str, Any] | None = None,
        watchers: Collection[AssetWatcher] = (),
        **dag_arguments: Any,
    ) -> None:
        self._name = name
        self._arguments: dict[str, Any] = {"uri": uri, "group": group, "extra": extra, "watchers": watchers}
        self._options = dag_arguments | {"schedule": schedule}

    def __call__(self, function: Callable[..., Any]) -> Asset:
        defined = Asset(self._name or function.__name__, **self._arguments)
        _make_dag(function, defined, [defined], defined.name, self._options)
        return defined

    @staticmethod
    def multi(
        *, schedule: Any, outlets: Collection[BaseAsset], **dag_arguments: Any
    ) -> Callable[[Callable[..., Any]], AssetAll]:
        """For a function that makes several assets. As a schedule, the result asks for all of them."""
        if not outlets:
            raise ValueError("@asset.multi needs at least one asset among its outlets")

        def decorate(function: Callable[..., Any]) -> AssetAll:
            defined = AssetAll(*outlets)
            _make_dag(function, defined, list(outlets), function.__name__, dag_arguments | {"schedule": schedule})
            return defined

        return decorate


class AssetEventTimeBound:
    """A moment of the run, for a sensor's `after` or `before`."""

    _field: ClassVar[str]

    def __init__(self, *, offset: timedelta = timedelta()) -> None:
        self.offset = offset

    def resolve(self, context: Context) -> datetime | str:
        moment: datetime | None = getattr(context["dag_run"], self._field)
        if moment is None:
            raise ValueError(f"This run has no {self._field} for {type(self).__name__} to count from: use RunAfter")
        return moment + self.offset

    def __repr__(self) -> str:
        return f"{type(self).__name__}(offset={self.offset!r})"


class RunStart(AssetEventTimeBound):
    _field = "start_date"


class RunAfter(AssetEventTimeBound):
    _field = "run_after"


class LogicalDate(AssetEventTimeBound):
    _field = "logical_date"


class DataIntervalStart(AssetEventTimeBound):
    _field = "data_interval_start"


class DataIntervalEnd(AssetEventTimeBound):
    _field = "data_interval_end"


class AssetEventSensor(BaseSensorOperator):
    """Waits until an asset has `expected_count` events that pass the filters, and returns them."""

    template_fields: Sequence[str] = ("extra", "after", "before")

    def __init__(
        self,
        *,
        asset: Asset | AssetAlias | AssetRef,
        after: Any = None,
        before: Any = None,
        ascending: bool = True,
        limit: int | None = None,
        partition_key: str | None = None,
        partition_key_regexp_pattern: str | None = None,
        extra: dict[str, str] | None = None,
        expected_count: int = 1,
        count_policy: str = "minimum",
        process_result: Callable[[list[AssetEvent]], list[Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if partition_key is not None or partition_key_regexp_pattern is not None:
            raise no_partitions(f"The partition_key of sensor {self.task_id!r}")
        if after is None and before is None and not extra:
            raise ValueError(f"Any old event would satisfy sensor {self.task_id!r}: give it after, before or extra")
        if count_policy not in ("minimum", "exact") or expected_count < 0:
            raise ValueError(f"Sensor {self.task_id!r} needs count_policy 'minimum' or 'exact', and a count from 0")
        # One more than an exact count must be fetched, to see that there are too many.
        least = 1 if process_result else max(1, expected_count + (count_policy == "exact"))
        if limit is not None and limit < least:
            raise ValueError(f"Sensor {self.task_id!r} cannot count its events with limit={limit}: raise it to {least}")
        if asset not in self.inlets:
            self.inlets.append(asset)
        self.asset, self.after, self.before, self.extra = asset, after, before, extra
        self.ascending, self.limit = ascending, limit
        self.expected_count, self.count_policy, self.process_result = expected_count, count_policy, process_result

    def poke(self, context: Context) -> PokeReturnValue:
        history = InletEvents([self.asset])[self.asset].ascending(self.ascending)
        for bound, narrow in ((self.after, history.after), (self.before, history.before)):
            if bound is not None:
                narrow(bound.resolve(context) if hasattr(bound, "resolve") else bound)
        for key, value in (self.extra or {}).items():
            history.extra(key, value)
        events = list(history if self.limit is None else history.limit(self.limit))
        found: list[Any] = self.process_result(events) if self.process_result else events
        self.log.info("%d events match, and %d are expected (%s)", len(found), self.expected_count, self.count_policy)
        if len(found) < self.expected_count or (self.count_policy == "exact" and len(found) > self.expected_count):
            return PokeReturnValue(False)
        return PokeReturnValue(True, [one.model_dump() if isinstance(one, AssetEvent) else one for one in found])
