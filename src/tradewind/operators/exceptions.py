"""What the standard operators raise."""

from tradewind.sdk.exceptions import AirflowException, AirflowFailException, DagRunAlreadyExists


class AirflowExternalTaskSensorException(AirflowException):
    """An ExternalTaskSensor cannot succeed."""


class ExternalDagNotFoundError(AirflowExternalTaskSensorException):
    """The DAG to wait for does not exist."""


class ExternalDagDeletedError(AirflowExternalTaskSensorException):
    """The DAG to wait for has lost its file."""


class ExternalTaskNotFoundError(AirflowExternalTaskSensorException):
    """The other DAG has no such task."""


class ExternalTaskGroupNotFoundError(AirflowExternalTaskSensorException):
    """The other DAG has no such group."""


class ExternalTaskFailedError(AirflowExternalTaskSensorException):
    """A task that is waited for is in one of the `failed_states`."""


class ExternalTaskGroupFailedError(AirflowExternalTaskSensorException):
    """A task of the group that is waited for is in one of the `failed_states`."""


class ExternalDagFailedError(AirflowExternalTaskSensorException):
    """A run that is waited for is in one of the `failed_states`."""


class DuplicateStateError(AirflowExternalTaskSensorException):
    """A state was given more than one meaning."""


class DagIsPaused(AirflowException):
    """The DAG to trigger is paused."""


class RunExists(DagRunAlreadyExists, AirflowFailException):
    """The run to trigger exists, which no retry would change."""


class HITLTriggerEventError(Exception):
    """A question got no usable answer."""


class HITLTimeoutError(HITLTriggerEventError):
    """Nobody answered in time, and the question has no defaults."""


class HITLRejectException(AirflowException):
    """A person has refused their approval."""
