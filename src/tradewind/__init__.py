"""Tradewind: a workflow orchestrator that runs Airflow DAG files.

What authors use can be imported from here. It loads on first use, so that the server and the CLI never load it.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tradewind.model.states import TriggerRule as TriggerRule
    from tradewind.operators.assets import AssetEventSensor as AssetEventSensor
    from tradewind.operators.assets import asset as asset
    from tradewind.operators.bash import BashOperator as BashOperator
    from tradewind.operators.decorators import result as result
    from tradewind.operators.decorators import setup as setup
    from tradewind.operators.decorators import task as task
    from tradewind.operators.decorators import teardown as teardown
    from tradewind.operators.empty import EmptyOperator as EmptyOperator
    from tradewind.operators.latest_only import LatestOnlyOperator as LatestOnlyOperator
    from tradewind.operators.python import BranchPythonOperator as BranchPythonOperator
    from tradewind.operators.python import PythonOperator as PythonOperator
    from tradewind.operators.python import ShortCircuitOperator as ShortCircuitOperator
    from tradewind.operators.quality import QualityCheckOperator as QualityCheckOperator
    from tradewind.sdk.assets import Asset as Asset
    from tradewind.sdk.assets import AssetAlias as AssetAlias
    from tradewind.sdk.assets import AssetAll as AssetAll
    from tradewind.sdk.assets import AssetAny as AssetAny
    from tradewind.sdk.assets import AssetWatcher as AssetWatcher
    from tradewind.sdk.assets import Metadata as Metadata
    from tradewind.sdk.branching import BaseBranchOperator as BaseBranchOperator
    from tradewind.sdk.branching import BranchMixIn as BranchMixIn
    from tradewind.sdk.branching import SkipMixin as SkipMixin
    from tradewind.sdk.calendars import Calendar as Calendar
    from tradewind.sdk.calendars import CalendarSchedule as CalendarSchedule
    from tradewind.sdk.configuration import conf as conf
    from tradewind.sdk.connections import Connection as Connection
    from tradewind.sdk.context import Context as Context
    from tradewind.sdk.context import get_current_context as get_current_context
    from tradewind.sdk.context import get_parsing_context as get_parsing_context
    from tradewind.sdk.dag import DAG as DAG
    from tradewind.sdk.deadlines import AsyncCallback as AsyncCallback
    from tradewind.sdk.deadlines import DeadlineAlert as DeadlineAlert
    from tradewind.sdk.deadlines import DeadlineReference as DeadlineReference
    from tradewind.sdk.deadlines import SyncCallback as SyncCallback
    from tradewind.sdk.decorators import dag as dag
    from tradewind.sdk.decorators import task_group as task_group
    from tradewind.sdk.exceptions import AirflowException as AirflowException
    from tradewind.sdk.exceptions import AirflowFailException as AirflowFailException
    from tradewind.sdk.exceptions import AirflowSkipException as AirflowSkipException
    from tradewind.sdk.groups import TaskGroup as TaskGroup
    from tradewind.sdk.hooks import BaseHook as BaseHook
    from tradewind.sdk.instance import DagRun as DagRun
    from tradewind.sdk.instance import TaskInstance as TaskInstance
    from tradewind.sdk.links import BaseOperatorLink as BaseOperatorLink
    from tradewind.sdk.masking import mask_secret as mask_secret
    from tradewind.sdk.nodes import EdgeModifier as EdgeModifier
    from tradewind.sdk.nodes import Label as Label
    from tradewind.sdk.nodes import chain as chain
    from tradewind.sdk.nodes import chain_linear as chain_linear
    from tradewind.sdk.nodes import cross_downstream as cross_downstream
    from tradewind.sdk.notifiers import BaseNotifier as BaseNotifier
    from tradewind.sdk.object_storage import ObjectStoragePath as ObjectStoragePath
    from tradewind.sdk.operator import BaseAsyncOperator as BaseAsyncOperator
    from tradewind.sdk.operator import BaseOperator as BaseOperator
    from tradewind.sdk.operator import WeightRule as WeightRule
    from tradewind.sdk.params import Param as Param
    from tradewind.sdk.params import ParamsDict as ParamsDict
    from tradewind.sdk.plugins import AirflowPlugin as AirflowPlugin
    from tradewind.sdk.plugins import PriorityWeightStrategy as PriorityWeightStrategy
    from tradewind.sdk.plugins import listener_hook as listener_hook
    from tradewind.sdk.plugins import policy_hook as policy_hook
    from tradewind.sdk.retries import ChainRetryPolicy as ChainRetryPolicy
    from tradewind.sdk.retries import ExceptionRetryPolicy as ExceptionRetryPolicy
    from tradewind.sdk.retries import RetryAction as RetryAction
    from tradewind.sdk.retries import RetryDecision as RetryDecision
    from tradewind.sdk.retries import RetryPolicy as RetryPolicy
    from tradewind.sdk.retries import RetryRule as RetryRule
    from tradewind.sdk.secrets import BaseSecretsBackend as BaseSecretsBackend
    from tradewind.sdk.sensors import BaseSensorOperator as BaseSensorOperator
    from tradewind.sdk.sensors import PokeReturnValue as PokeReturnValue
    from tradewind.sdk.sensors import poke_mode_only as poke_mode_only
    from tradewind.sdk.templates import literal as literal
    from tradewind.sdk.timetables import AssetOrTimeSchedule as AssetOrTimeSchedule
    from tradewind.sdk.timetables import AssetTriggeredTimetable as AssetTriggeredTimetable
    from tradewind.sdk.timetables import CronDataIntervalTimetable as CronDataIntervalTimetable
    from tradewind.sdk.timetables import CronTriggerTimetable as CronTriggerTimetable
    from tradewind.sdk.timetables import DeltaDataIntervalTimetable as DeltaDataIntervalTimetable
    from tradewind.sdk.timetables import DeltaTriggerTimetable as DeltaTriggerTimetable
    from tradewind.sdk.timetables import EventsTimetable as EventsTimetable
    from tradewind.sdk.timetables import MultipleCronTriggerTimetable as MultipleCronTriggerTimetable
    from tradewind.sdk.timetables import Timetable as Timetable
    from tradewind.sdk.triggers import BaseEventTrigger as BaseEventTrigger
    from tradewind.sdk.triggers import BaseTrigger as BaseTrigger
    from tradewind.sdk.triggers import StartTriggerArgs as StartTriggerArgs
    from tradewind.sdk.triggers import TriggerEvent as TriggerEvent
    from tradewind.sdk.usage import record_usage as record_usage
    from tradewind.sdk.variables import Variable as Variable
    from tradewind.sdk.xcom_arg import XComArg as XComArg
    from tradewind.sdk.xcom_backends import BaseXCom as BaseXCom
    from tradewind.specs import dag_from_spec as dag_from_spec

_EXPORTS = {
    "model.states": "TriggerRule",
    "operators.assets": "AssetEventSensor asset",
    "operators.bash": "BashOperator",
    "operators.decorators": "result setup task teardown",
    "operators.empty": "EmptyOperator",
    "operators.latest_only": "LatestOnlyOperator",
    "operators.python": "BranchPythonOperator PythonOperator ShortCircuitOperator",
    "operators.quality": "QualityCheckOperator",
    "sdk.assets": "Asset AssetAlias AssetAll AssetAny AssetWatcher Metadata",
    "sdk.branching": "BaseBranchOperator BranchMixIn SkipMixin",
    "sdk.calendars": "Calendar CalendarSchedule",
    "sdk.configuration": "conf",
    "sdk.connections": "Connection",
    "sdk.context": "Context get_current_context get_parsing_context",
    "sdk.dag": "DAG",
    "sdk.deadlines": "AsyncCallback DeadlineAlert DeadlineReference SyncCallback",
    "sdk.decorators": "dag task_group",
    "sdk.exceptions": "AirflowException AirflowFailException AirflowSkipException",
    "sdk.groups": "TaskGroup",
    "sdk.hooks": "BaseHook",
    "sdk.instance": "DagRun TaskInstance",
    "sdk.links": "BaseOperatorLink",
    "sdk.masking": "mask_secret",
    "sdk.nodes": "EdgeModifier Label chain chain_linear cross_downstream",
    "sdk.notifiers": "BaseNotifier",
    "sdk.object_storage": "ObjectStoragePath",
    "sdk.operator": "BaseAsyncOperator BaseOperator WeightRule",
    "sdk.params": "Param ParamsDict",
    "sdk.plugins": "AirflowPlugin PriorityWeightStrategy listener_hook policy_hook",
    "sdk.retries": "ChainRetryPolicy ExceptionRetryPolicy RetryAction RetryDecision RetryPolicy RetryRule",
    "sdk.secrets": "BaseSecretsBackend",
    "sdk.sensors": "BaseSensorOperator PokeReturnValue poke_mode_only",
    "sdk.templates": "literal",
    "sdk.timetables": (
        "AssetOrTimeSchedule AssetTriggeredTimetable CronDataIntervalTimetable CronTriggerTimetable "
        "DeltaDataIntervalTimetable DeltaTriggerTimetable EventsTimetable MultipleCronTriggerTimetable Timetable"
    ),
    "sdk.triggers": "BaseEventTrigger BaseTrigger StartTriggerArgs TriggerEvent",
    "sdk.usage": "record_usage",
    "sdk.variables": "Variable",
    "sdk.xcom_arg": "XComArg",
    "sdk.xcom_backends": "BaseXCom",
    "specs": "dag_from_spec",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:  # Type checkers would take any misspelt name for one of these.
    __all__ = sorted(_HOMES.keys() - {"ObjectStoragePath"})  # It needs an extra, and is slow to import.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tradewind' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(f"tradewind.{_HOMES[name]}"), name)
        return value
