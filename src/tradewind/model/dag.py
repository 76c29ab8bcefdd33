"""A DAG as inert data: all that the control world ever knows of an author's file."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tradewind.model.access import Grants
from tradewind.model.assets import AssetCondition, AssetDef, AssetRef, TriggerDef
from tradewind.model.profile import AIRFLOW_3, Profile
from tradewind.model.states import RunType, TriggerRule
from tradewind.schedules import Schedule, Unscheduled

DEFAULT_POOL = "default_pool"
RETURN_KEY = "return_value"
# Of DAG, task and run ids, and of XCom and Variable keys.
MAX_ID_LENGTH = 250

TaskEvent = Literal["success", "failure", "retry", "skipped"]
RunEvent = Literal["running", "success", "failure"]
CallbackEvent = Literal[RunEvent, TaskEvent, "deadline", "purge"]


class FixedLength(Struct, frozen=True, tag="fixed"):
    count: int


class OutputLength(Struct, frozen=True, tag="output"):
    """The items that a task returned or, if it is mapped, the number of its instances that returned something."""

    task_id: str


class CombinedLength(Struct, frozen=True, tag="combined"):
    how: Literal["product", "sum", "min", "max"]
    parts: "tuple[Length, ...]"


# How many instances a mapped task or group has.
Length = FixedLength | OutputLength | CombinedLength


class DeferralDef(Struct, frozen=True):
    """The deferral with which a task begins, under `start_from_trigger`."""

    trigger: TriggerDef
    method: str
    kwargs: str
    timeout: float | None = None


class DagLink(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A task's tie to another DAG, whose id is None if a template or an expansion gives it."""

    kind: Literal["waits", "triggers"]
    dag_id: str | None = None
    # With neither, the whole run.
    task_ids: tuple[str, ...] = ()
    group_id: str | None = None
    # How long before the sensor's logical date that of the run lies. None if code decides.
    delta: float | None = None
    # Whether the task ends only once its target has.
    waits: bool = False


class SqlDef(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Enough of a task's SQL to tell its tables. It has no strings, and is empty if it was too long to keep."""

    text: str
    conn_id: str | None = None
    # A table that the operator writes the result to.
    target: str | None = None


class TaskDef(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Durations are in seconds."""

    task_id: str
    operator: str
    upstream: tuple[str, ...] = ()
    trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS
    group_id: str | None = None
    # Set on a task that is expanded itself. A task in a mapped group takes the group's.
    length: Length | None = None
    is_setup: bool = False
    is_teardown: bool = False
    on_failure_fail_dagrun: bool = False
    # Runs no code and has no callback, so it succeeds without a process.
    is_empty: bool = False
    starts_deferred: DeferralDef | None = None
    # What it returns is a result of the run.
    is_result: bool = False

    retries: int = 0
    retry_delay: float = 300
    # The factor between one retry's delay and the next; 0 keeps the delay fixed.
    retry_backoff: float = 0
    max_retry_delay: float | None = None
    execution_timeout: float | None = None

    pool: str = DEFAULT_POOL
    pool_slots: int = 1
    queue: str = "default"
    # JSON data. A `pod_override` is as the Kubernetes API spells it.
    executor_config: dict[str, Any] = {}
    priority_weight: int = 1
    # "downstream", "upstream", "absolute", or the class path of a strategy that the author world evaluates.
    weight_rule: str = "downstream"
    max_active_tis_per_dag: int | None = None
    max_active_tis_per_dagrun: int | None = None

    depends_on_past: bool = False
    wait_for_downstream: bool = False
    ignore_first_depends_on_past: bool = False
    # Set only where they differ from the DAG's.
    start_date: datetime | None = None
    end_date: datetime | None = None

    # The outcomes that some callback, mail or listener must hear of.
    events: tuple[TaskEvent, ...] = ()
    inlets: tuple[AssetDef | AssetRef, ...] = ()
    outlets: tuple[AssetDef | AssetRef, ...] = ()

    # For insights only. `sensor` is a sensor's mode: "poke", "reschedule" or "deferred".
    sensor: str | None = None
    link: DagLink | None = None
    sql: SqlDef | None = None

    # For display only.
    operator_name: str | None = None
    operator_module: str | None = None
    display_name: str | None = None
    owner: str = "airflow"
    doc_md: str | None = None
    template_fields: tuple[str, ...] = ()
    ui_color: str = "#fff"
    ui_fgcolor: str = "#000"
    executor: str | None = None
    params: "dict[str, ParamDef]" = {}
    # An extra link's name, and the XCom key under which the attempt stores its address.
    extra_links: dict[str, str] = {}


class GroupDef(Struct, frozen=True, kw_only=True, omit_defaults=True):
    group_id: str
    parent_id: str | None = None
    length: Length | None = None
    display_name: str | None = None
    tooltip: str = ""


class ParamDef(Struct, frozen=True, kw_only=True, omit_defaults=True):
    value: Any = None
    has_value: bool = True
    description: str | None = None
    schema: dict[str, Any] = {}


class DeadlineDef(Struct, frozen=True, kw_only=True, omit_defaults=True):
    reference: Literal["queued_at", "logical_date", "fixed", "average_runtime", "scheduled_interval_end"]
    interval: float
    fixed: datetime | None = None
    # For "average_runtime": how many past runs to average, and the fewest that will do.
    max_runs: int = 10
    min_runs: int = 10
    # Whether a callback wants to hear as soon as the run is likely to miss it.
    early: bool = False
    # For an SLA, the tasks that it is about.
    task_ids: tuple[str, ...] = ()


class DagDef(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Tasks come in an order in which each follows its upstream tasks."""

    dag_id: str
    tasks: tuple[TaskDef, ...] = ()
    groups: tuple[GroupDef, ...] = ()

    profile: Profile = AIRFLOW_3
    schedule: Schedule = Unscheduled()
    asset_condition: AssetCondition | None = None
    # Whether one run takes all the events that are queued, or each event gets a run of its own.
    batch_asset_events: bool = False
    timezone: str = "UTC"
    start_date: datetime | None = None
    end_date: datetime | None = None
    catchup: bool = False
    # The only kinds of run that may be created. None allows all.
    allowed_run_types: tuple[RunType, ...] | None = None

    max_active_runs: int = 16
    max_active_tasks: int = 16
    max_consecutive_failed_dag_runs: int = 0
    dagrun_timeout: float | None = None
    fail_fast: bool = False
    is_paused_upon_creation: bool | None = None
    params: dict[str, ParamDef] = {}
    deadlines: tuple[DeadlineDef, ...] = ()
    # The moments of a run that some callback or listener must hear of.
    events: tuple[RunEvent, ...] = ()
    access_control: Grants = {}

    # For display only.
    display_name: str | None = None
    description: str | None = None
    doc_md: str | None = None
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    owner_links: dict[str, str] = {}
    default_args: dict[str, Any] = {}
    template_searchpath: tuple[str, ...] = ()
    render_template_as_native_obj: bool = False
    # Edge labels: upstream id, downstream id, text.
    labels: tuple[tuple[str, str, str], ...] = ()

    @property
    def run_limit(self) -> int:
        return min(self.max_active_runs, self.schedule.active_runs_limit or self.max_active_runs)
