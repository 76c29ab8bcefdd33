"""The exceptions that author code raises and catches, under Airflow's names."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tradewind.model.runs import Watch
    from tradewind.sdk.triggers import BaseTrigger


class AirflowException(Exception):
    """Fails the try, like any other exception."""


class AirflowFailException(AirflowException):
    """Fails the task, whatever retries it has left."""


class AirflowSkipException(AirflowException):
    """Ends the task as skipped."""


class AirflowSensorTimeout(AirflowException):
    """A sensor has waited for as long as it may. It is not retried."""


class AirflowRescheduleException(AirflowException):
    """Gives up the process, and starts the same try afresh at the date, or as soon as the watch holds."""

    def __init__(self, reschedule_date: datetime, watch: Watch | None = None) -> None:
        super().__init__()
        self.reschedule_date = reschedule_date
        self.watch = watch


class AirflowTaskTimeout(BaseException):
    """The task outlasted its `execution_timeout`. `except Exception` does not catch it."""


class AirflowTaskTerminated(BaseException):
    """The task was told to stop. `except Exception` does not catch it."""


class TaskDeferred(BaseException):
    """Gives up the process until the trigger fires, and then resumes in the named method."""

    def __init__(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> None:
        super().__init__()
        self.trigger = trigger
        self.method_name = method_name
        self.kwargs = kwargs
        self.timeout = timedelta(seconds=timeout) if isinstance(timeout, int | float) else timeout


class TaskDeferralError(AirflowException):
    """The trigger ended without an event."""


class TaskDeferralTimeout(AirflowException):
    """The trigger did not fire in time."""


class AirflowNotFoundException(AirflowException):
    """The Connection, or other thing named, does not exist."""


class AirflowRuntimeError(Exception):
    """The installation could not do what a task asked of it."""


class VariableNotFound(AirflowRuntimeError, KeyError):
    """Airflow raises either of these bases, depending on where `Variable` was imported from."""

    __str__ = Exception.__str__


class AirflowConfigException(Exception):
    """A setting is missing, or is not of the type asked for."""


class AirflowBadRequest(AirflowException):
    """A call's arguments make no sense."""


class AirflowOptionalProviderFeatureException(AirflowException):
    """A provider's feature needs a package that is not installed."""


class AirflowDagCycleException(AirflowException):
    """Tasks depend on each other in a circle."""


class AirflowDagDuplicatedIdException(AirflowException):
    """Two DAGs have one id."""


class AirflowTimetableInvalid(AirflowException):
    """A DAG's schedule cannot be used."""


class DuplicateTaskIdFound(AirflowException):
    """Two tasks or groups of a DAG have one id."""


class TaskAlreadyInTaskGroup(AirflowException):
    """A task belongs to one group only."""


class TaskNotFound(AirflowException):
    """The DAG has no such task."""


class NodeNotFound(TaskNotFound, KeyError):
    """The DAG or group has no such task or group."""

    __str__ = Exception.__str__


class DagNotFound(AirflowNotFoundException):
    """There is no such DAG."""


class DagRunNotFound(AirflowNotFoundException):
    """There is no such run."""


class TaskInstanceNotFound(AirflowNotFoundException):
    """There is no such task instance."""


class UnknownExecutorException(ValueError):
    """There is no such executor."""


class DagRunAlreadyExists(AirflowBadRequest):
    """The DAG has a run with that id or logical date."""


class FailFastDagInvalidTriggerRule(AirflowException):
    """A `fail_fast` DAG has a task whose trigger rule would outlive a failure."""


class ParamValidationError(AirflowException, ValueError):
    """A param has no value, or one that breaks its schema."""


class XComNotFound(AirflowException):
    """A task's argument refers to an XCom that was not pushed."""


class XComForMappingNotPushed(TypeError):
    """A task that others are mapped over returned nothing."""


class UnmappableXComTypePushed(TypeError):
    """A task that others are mapped over returned neither a list nor a dict."""


class UnmappableXComLengthPushed(ValueError):
    """A task that others are mapped over returned more than `max_map_length` items."""


class AirflowProviderDeprecationWarning(DeprecationWarning):
    """Providers warn with this of what they will remove."""


class RemovedInAirflow4Warning(DeprecationWarning):
    """Warns of what Airflow 4 will remove."""


class AirflowClusterPolicyViolation(AirflowException):
    """Raised by a cluster policy to make a DAG's file an import error."""


class AirflowClusterPolicySkipDag(AirflowException):
    """Raised by a cluster policy to leave a DAG out, without an error."""


class AirflowClusterPolicyError(AirflowException):
    pass
