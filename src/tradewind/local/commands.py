"""`dag.test()`, `dags test` and `tasks test`."""

import contextlib
import functools
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from tradewind.config import Settings, load_settings
from tradewind.local import probes, session
from tradewind.local.console import masked_console
from tradewind.local.door import door
from tradewind.local.engine import Engine, log
from tradewind.local.finding import Finder
from tradewind.local.no_waiting import no_waiting
from tradewind.local.results import LocalRun
from tradewind.model.dag import DagDef, FixedLength
from tradewind.model.errors import Invalid, unknown_task
from tradewind.model.requests import Secret
from tradewind.model.states import FAILURES, RunState, RunType, TaskState
from tradewind.operations import runs
from tradewind.operations.audit import Actor
from tradewind.runtime import plugins, policies
from tradewind.runtime.secrets import connection_data
from tradewind.sdk import timezone
from tradewind.sdk.connections import Connection
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowSkipException
from tradewind.sdk.secrets import BaseSecretsBackend
from tradewind.sdk.timetables import DataInterval, TimeRestriction
from tradewind.sdk.timezone import convert_to_utc, plain_utc
from tradewind.store.dags import latest_version

_TESTER = Actor("test", "test")


def run_dag(
    dag: DAG,
    *,
    run_after: datetime | None = None,
    logical_date: datetime | None = None,
    run_conf: dict[str, Any] | None = None,
    conn_file_path: str | None = None,
    variable_file_path: str | None = None,
    use_executor: bool = False,
    mark_success_pattern: str | re.Pattern[str] | None = None,
) -> LocalRun:
    """`use_executor` has no effect: a test's tasks always run in the caller's process."""
    with _session(load_settings(), None) as (engine, _):
        if conn_file_path or variable_file_path:
            engine.read_through.use_files(conn_file_path, variable_file_path)
        _skip_matching(engine, mark_success_pattern)
        engine.add(_admitted(dag))
        return _run(engine, dag, logical_date, run_conf, run_after)


def run_at(
    dag: DAG | str,
    logical_date: date | str | None = None,
    *,
    variables: Mapping[str, Any] | None = None,
    connections: Mapping[str, Connection | str | dict[str, Any]] | None = None,
    conf: dict[str, Any] | None = None,
    mark_success_pattern: str | re.Pattern[str] | None = None,
) -> LocalRun:
    """Behind the fixture `run_dag`. A date on the DAG's schedule gives the scheduled run, any other a manual one."""
    held = session.begin().held
    for key, value in (variables or {}).items():
        held["variable", key] = Secret(value if isinstance(value, str) else json.dumps(value), from_backend=True)
    for key, value in (connections or {}).items():
        if not isinstance(value, Connection):
            text = value if isinstance(value, str) else json.dumps(value)
            value = BaseSecretsBackend().deserialize_connection(key, text)
        held["connection", key] = Secret(connection_data(key, value), from_backend=True)
    with _session(load_settings(), None) as (engine, finder), no_waiting():
        _skip_matching(engine, mark_success_pattern)
        engine.add(found := finder.require(dag) if isinstance(dag, str) else _admitted(dag))
        if logical_date is None:
            return _run(engine, found, datetime.now(UTC), conf)
        moment, slot = timezone.parse(str(logical_date), found.timezone, strict=True), None
        if found.timetable.periodic:
            only_then = TimeRestriction(moment, None, True)
            slot = found.timetable.next_dagrun_info(last_automated_data_interval=None, restriction=only_then)
        if slot and slot.logical_date == moment:
            return _run(engine, found, moment, conf, slot.run_after, scheduled=slot.data_interval)
        return _run(engine, found, moment, conf)


def _admitted(dag: DAG) -> DAG:
    if not policies.admit(dag):
        raise Invalid(f"the cluster policy skips DAG {dag.dag_id!r}, so it cannot run")
    return dag


class Tested(NamedTuple):
    passed: bool
    dag: DagDef
    # By task. Of a mapped one, a failure if it has any.
    states: dict[str, str | None]


def test_dag(
    settings: Settings,
    dag_id: str,
    *,
    logical_date: datetime | None = None,
    conf: dict[str, Any] | None = None,
    dagfile_path: str | None = None,
    mark_success_pattern: str | None = None,
    twice: tuple[Sequence[str], Sequence[str]] | None = None,
) -> Tested:
    """`twice` has the queries and the files of a probe, which must see the same after a second run of the date."""
    date, probe, sights = logical_date or datetime.now(UTC), twice and probes.Probe.of(*twice), []
    for _ in range(2 if probe else 1):
        with _session(settings, dagfile_path) as (engine, finder):
            _skip_matching(engine, mark_success_pattern)
            engine.add(dag := finder.require(dag_id))
            run = _run(engine, dag, date, conf)
            with engine.throwaway.store.read() as db:
                definition = latest_version(db, dag_id).dag
            instances = sorted(run.get_task_instances(), key=lambda each: each.state in FAILURES)
            tested = Tested(run.info.state is RunState.SUCCESS, definition, {i.task_id: i.state for i in instances})
            if not (tested.passed and probe):
                return tested
            try:
                sights.append(probe.look())
            except Invalid as error:
                raise Invalid(engine.masker.text(str(error))) from None
            if not sights[0]:
                raise Invalid("the probes see no row and no file after the run, which proves nothing: check them")
            if len(sights) == 2:
                changes = probes.differences(*sights)
                same = f"A rerun is safe: the probes see the same {sights[0].total()} row(s) and file(s) after each run"
                print("\n".join(["A rerun is not safe: the second run changed these", *changes]) if changes else same)
    return tested._replace(passed=sights[0] == sights[1])


def test_task(
    settings: Settings,
    dag_id: str,
    task_id: str,
    *,
    logical_date: datetime | None = None,
    run_id: str | None = None,
    map_index: int = -1,
    task_params: dict[str, Any] | None = None,
    dagfile_path: str | None = None,
    render_only: bool = False,
    post_mortem: bool = False,
) -> bool:
    """It sees the XComs of the installation's run with this id or logical date, if there is one."""
    rendered: dict[str, Any] = {}

    def stop_there(fields: dict[str, Any]) -> None:
        rendered.update(fields)
        raise AirflowSkipException

    if render_only:
        settings = replace(settings, logging=replace(settings.logging, logging_level="WARNING"))
    with _session(settings, dagfile_path) as (engine, finder):
        dag = finder.require(dag_id)
        if task_id not in dag.task_dict:
            raise unknown_task(dag_id, task_id)
        if dag.task_dict[task_id].get_needs_expansion() != (map_index >= 0):
            raise Invalid(f"task {task_id!r} " + ("is not mapped" if map_index >= 0 else "is mapped: give --map-index"))
        engine.add(dag, narrow=functools.partial(_only, task_id, map_index, render_only))
        engine.on_rendered = stop_there if render_only else None
        engine.post_mortem = post_mortem
        engine.only_index, engine.reads_stored_xcoms = map_index, True
        run_id = run_id or (engine.read_through.run_id_at(dag_id, logical_date) if logical_date else None)
        with contextlib.redirect_stdout(io.StringIO()) if render_only else contextlib.nullcontext():
            run = _run(engine, dag, logical_date or datetime.now(UTC), task_params, run_id=run_id)
        for name, value in rendered.items():
            print(f"# {'-' * 58}\n# property: {name}\n# {'-' * 58}\n{value}")
        return not run.get_task_instances(TaskState.FAILED)


def _only(task_id: str, map_index: int, render_only: bool, dag: DagDef) -> DagDef:
    (task,) = (task for task in dag.tasks if task.task_id == task_id)
    length = FixedLength(map_index + 1) if map_index >= 0 else None
    alone = replace(task, upstream=(), group_id=None, length=length, retries=0, start_date=None, end_date=None)
    if render_only:
        alone = replace(alone, events=(), outlets=(), starts_deferred=None)
    return replace(dag, tasks=(alone,), groups=(), events=())


@contextlib.contextmanager
def _session(settings: Settings, only: str | None) -> Iterator[tuple[Engine, Finder]]:
    finder = Finder(settings, only)
    engine = Engine(settings, finder.find)
    console = masked_console(engine.masker, settings.logging.logging_level)
    with contextlib.closing(engine), console, engine.linked(), plugins.borrowed(), door(settings):
        yield engine, finder


def _skip_matching(engine: Engine, pattern: str | re.Pattern[str] | None) -> None:
    try:
        engine.succeeds_unrun = re.compile(pattern) if pattern else None
    except re.error as error:
        raise Invalid(f"mark_success_pattern is no regular expression: {error}") from None


def _run(
    engine: Engine,
    dag: DAG,
    logical_date: datetime | None,
    conf: dict[str, Any] | None,
    run_after: datetime | None = None,
    run_id: str | None = None,
    scheduled: DataInterval | None = None,
) -> LocalRun:
    date, now = logical_date and plain_utc(logical_date), datetime.now(UTC)
    due = min(plain_utc(run_after) if run_after else date or now, now)
    interval = scheduled or (date and dag.timetable.infer_manual_data_interval(run_after=convert_to_utc(date)))
    unnamed = RunType.SCHEDULED if scheduled else RunType.MANUAL
    run_type = next((kind for kind in RunType if (run_id or "").startswith(f"{kind}__")), unnamed)
    run_id = run_id or runs.default_run_id(run_type, date or due)
    with engine.throwaway.store.write() as db:
        runs.trigger(
            db,
            _TESTER,
            dag.dag_id,
            run_id=run_id,
            run_type=run_type,
            logical_date=date,
            run_after=due,
            data_interval=(plain_utc(interval.start), plain_utc(interval.end)) if interval else None,
            conf=conf,
        )
    engine.run_to_end(dag.dag_id, run_id)
    run = LocalRun(engine, dag.dag_id, run_id)
    counts = Counter(instance.state for instance in run.get_task_instances())
    log.info("Run of %s: %s (%s)", dag.dag_id, run.state, ", ".join(f"{n} {state}" for state, n in counts.items()))
    return run
