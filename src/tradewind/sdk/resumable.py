"""Operators whose retry finds the job that an earlier try started elsewhere, instead of starting a second one."""

from abc import ABC, abstractmethod
from typing import Any

from tradewind.sdk.context import Context
from tradewind.sdk.default_args import BaseOperatorMeta


class ResumableJobMixin(ABC):
    """List it before the operator's class, write the six methods, and call `execute_resumable` from `execute`."""

    log: Any
    # Where the job's id is kept in the task's state store.
    external_id_key = "remote_job_id"

    @BaseOperatorMeta._apply_defaults
    def __init__(self, *, durable: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.durable = durable

    def execute_resumable(self, context: Context) -> Any:
        store: Any = context.get("task_state_store") if self.durable else None
        if store is not None and (job := store.get(self.external_id_key)):
            status = self.get_job_status(job, context)
            if self.is_job_active(status):
                self.log.info("Reconnecting to job %s of an earlier try, which is %s", job, status)
                # Providers count on this: their polling gives, or pushes, the result of a job that they did not start.
                return self.poll_until_complete(job, context)
            if self.is_job_succeeded(status):
                self.log.info("Job %s of an earlier try has succeeded, so its result is used", job)
                return self.get_job_result(job, context)
            self.log.warning("Job %s of an earlier try ended as %s, so a new one is submitted", job, status)
        job = self.submit_job(context)
        if store is not None and job is not None:
            store.set(self.external_id_key, job)
        self.poll_until_complete(job, context)
        return self.get_job_result(job, context)

    @abstractmethod
    def submit_job(self, context: Context) -> Any:
        """Start the job and return its id, as JSON data."""

    @abstractmethod
    def get_job_status(self, external_id: Any, context: Context) -> str: ...

    @abstractmethod
    def is_job_active(self, status: str) -> bool: ...

    @abstractmethod
    def is_job_succeeded(self, status: str) -> bool: ...

    @abstractmethod
    def poll_until_complete(self, external_id: Any, context: Context) -> Any:
        """Wait for the job's end, and raise if it failed."""

    @abstractmethod
    def get_job_result(self, external_id: Any, context: Context) -> Any: ...
