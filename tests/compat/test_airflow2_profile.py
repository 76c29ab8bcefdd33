"""Which Airflow's rules a DAG gets, and why."""

import textwrap
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from msgspec.structs import replace

from tests.support.simulation import dag as simulated
from tests.support.simulation import task
from tradewind import compat
from tradewind.config import author_settings, load_settings
from tradewind.model.assets import TriggerDef
from tradewind.model.dag import DeferralDef
from tradewind.model.errors import Invalid
from tradewind.model.profile import AIRFLOW_2, AIRFLOW_3, UNSETTLED
from tradewind.model.requests import GetPastProfiles
from tradewind.runtime.loading import load_dags
from tradewind.schedules import CronInterval, CronTrigger, DeltaInterval, Unscheduled
from tradewind.sdk import dialect, link
from tradewind.sdk.serialize import serialize_dag
from tradewind.store import dags
from tradewind.store import tables as t

START = "start_date=datetime(2024, 1, 1)"
NIGHTLY = f'dag = DAG("d", schedule="@daily", {START})'
RAN_AS_2 = replace(AIRFLOW_2, basis="file", relied_on=("cron_intervals", "catchup"))


class Past:
    def __init__(self, profile):
        self.profile, self.questions = profile, []

    def ask(self, request):
        assert isinstance(request, GetPastProfiles)
        self.questions.append(request.dag_ids)
        return dict.fromkeys(request.dag_ids, self.profile) if self.profile else {}


@pytest.fixture
def parse(tmp_path, monkeypatch, request):
    compat.install()
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(author_settings.cache_clear)

    def parse(text, past=None, **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"AIRFLOW__{name.upper()}", str(value))
        author_settings.cache_clear()
        file = tmp_path / "load.py"
        file.write_text("from datetime import datetime, timedelta\nfrom airflow import DAG\n" + textwrap.dedent(text))
        monkeypatch.setattr(link, "_link", past if isinstance(past, Past) else Past(past))
        return serialize_dag(load_dags(str(file), compile(file.read_text(), file, "exec"))["d"])

    return parse


@pytest.mark.parametrize(
    ("text", "version", "reason"),
    [
        (NIGHTLY.replace("schedule=", "schedule_interval="), 2, "argument schedule_interval"),
        (f'dag = DAG("d", concurrency=2, {START})', 2, "argument concurrency"),
        (f"from airflow.utils.dates import days_ago\n{NIGHTLY}", 2, "load.py imports airflow.utils.dates.days_ago"),
        (f"from airflow.operators import bash_operator\n{NIGHTLY}", 2, "imports airflow.operators.bash_operator"),
        (f'SQL = "where day = {{{{ macros.ds_add(next_ds, 1) }}}}"\n{NIGHTLY}', 2, "uses next_ds"),
        (f'def f(**context): return context["execution_date"]\n{NIGHTLY}', 2, "uses execution_date"),
        (f"from airflow.sdk import task\n{NIGHTLY}", 3, "load.py imports airflow.sdk"),
        (f"import tradewind\n{NIGHTLY}", 3, "imports tradewind"),
        (f'from airflow.sdk import task\nSQL = "{{{{ execution_date }}}}"\n{NIGHTLY}', 3, "imports airflow.sdk"),
        (NIGHTLY.replace('"d",', '"d", airflow_version=2,'), 2, "airflow_version=2"),
    ],
)
def test_a_file_shows_its_version_whatever_the_installation_says(parse, text, version, reason):
    dag = parse(text, core__airflow_version=5 - version)
    assert dag.profile.rules == {2: AIRFLOW_2, 3: AIRFLOW_3}[version]
    assert reason in str(dag.profile)
    assert (dag.catchup, dag.profile.old_names, dag.profile.unsettled) == (version == 2, version == 2, None)


@pytest.mark.parametrize(
    "text",
    [
        "",
        '"""Once used {{ execution_date }}."""\n# from airflow.sdk import DAG',
        "try:\n    from airflow.sdk import DAG\nexcept ImportError:\n    from airflow.operators import dummy",
        "from airflow.providers.standard.operators.bash import BashOperator",
        "SQL = \"{{ params.execution_date }} {{ f(execution_date=ds) }} {{ params['next_ds'] }} execution_date\"",
        'def f(row, **context): context["execution_date"] = row["execution_date"]',
    ],
)
def test_what_is_no_evidence_leaves_it_to_the_setting(parse, text):
    unsettled = parse(f"{text}\n{NIGHTLY}").profile.unsettled
    assert "one interval earlier and catch up" in unsettled and "[core] airflow_version" in unsettled
    assert parse(f"{text}\n{NIGHTLY}", core__airflow_version="2.11.0").schedule == CronInterval("0 0 * * *")
    assert parse(f"{text}\n{NIGHTLY}", core__airflow_version=3).schedule == CronTrigger("0 0 * * *")


def test_a_half_migrated_file_is_not_guessed_at(parse):
    profile = parse(f"from airflow.sdk import task\n{NIGHTLY.replace('schedule=', 'schedule_interval=')}").profile
    assert "imports airflow.sdk, but the DAG has the argument schedule_interval" in profile.unsettled


@pytest.mark.parametrize(
    ("arguments", "differs"),
    [
        (f"schedule=None, {START}", None),
        (f'schedule="@once", {START}', None),
        ('schedule="@daily"', None),
        ("tags=['x']", None),
        (f'schedule=CronTriggerTimetable("@daily", timezone="UTC"), catchup=False, {START}', None),
        (f'schedule=CronTriggerTimetable("@daily", timezone="UTC"), {START}', "would catch up"),
        ("schedule=timedelta(hours=1), catchup=False", "one interval earlier"),
        (START, "run it daily"),
        ('schedule=[Dataset("a")]', "a logical date"),
    ],
)
def test_only_a_dag_whose_runs_would_differ_is_unsettled(parse, arguments, differs):
    imports = "from airflow import Dataset\nfrom airflow.timetables.trigger import CronTriggerTimetable"
    profile = parse(f'{imports}\ndag = DAG("d", {arguments})').profile
    assert differs in profile.unsettled if differs else profile.unsettled is None


def test_settings_go_before_the_version_and_arguments_before_both(parse):
    old = NIGHTLY.replace("schedule=", "schedule_interval=")
    dag = parse(old, RAN_AS_2, scheduler__catchup_by_default=False, scheduler__create_cron_data_intervals=False)
    assert (dag.catchup, dag.schedule, dag.profile.airflow_version) == (False, CronTrigger("0 0 * * *"), 2)
    assert parse(old.replace('"d",', '"d", catchup=True,')).catchup
    assert parse(NIGHTLY).profile.unsettled is None


def test_a_dag_keeps_the_rules_it_has_run_under_until_it_says_otherwise(parse):
    migrated = f"from airflow.sdk import task\n{NIGHTLY}"
    for text in (migrated, f"{migrated}\nassert dag.catchup", NIGHTLY):
        dag = parse(text, RAN_AS_2)
        assert (dag.schedule, dag.profile.basis, dag.profile.old_names) == (CronInterval("0 0 * * *"), "history", True)
    assert parse(migrated.replace('"d",', '"d", airflow_version=3,'), RAN_AS_2).profile.rules == AIRFLOW_3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("schedule_interval=None", ""),
        ('schedule_interval="@daily", catchup=False', 'schedule="@daily"'),
        ('timetable=CronTriggerTimetable("@daily", timezone="UTC")', 'schedule="@daily"'),
        ("concurrency=3", "max_active_tasks=3"),
    ],
)
def test_a_migration_that_leans_on_the_new_defaults_changes_no_run(parse, before, after):
    text = "from airflow.timetables.trigger import CronTriggerTimetable\n" + f'dag = DAG("d", {START}, %s)'
    old = parse(text % before)
    new = parse(f"import airflow.sdk\n{text % after}", old.profile)
    assert new.schedule == old.schedule
    assert new.catchup == old.catchup or new.schedule == Unscheduled()
    assert parse(f"import airflow.sdk\n{text % after}", new.profile).profile == new.profile


def test_a_files_dags_cost_one_question(parse):
    parse('for name in "abcd": globals()[name] = DAG(name)', past := Past(None))
    assert past.questions == [("a", "b", "c", "d")]


def test_a_run_executes_the_file_under_the_stored_profile(parse, monkeypatch):
    monkeypatch.setattr(dialect, "stored", RAN_AS_2)
    assert parse('import tradewind\ndag = DAG("d")', past := Past(None)).schedule == DeltaInterval(timedelta(days=1))
    assert past.questions == []


def test_a_factory_speaks_for_a_silent_file_and_other_helpers_do_not(parse, tmp_path):
    (tmp_path / "new_factory.py").write_text("from airflow.sdk import DAG\ndef make(**k): return DAG('d', **k)")
    call = f'import new_factory\ndag = new_factory.make(schedule="@daily", {START})'
    assert "new_factory.py imports airflow.sdk" in parse(call).profile.reason
    assert parse(f"from airflow.operators import dummy\n{call}").profile.airflow_version == 2
    assert parse(f"import new_factory\n{NIGHTLY}").profile.unsettled


def test_none_is_no_schedule_and_bad_arguments_are_named(parse):
    assert parse(f'dag = DAG("d", schedule_interval=None, {START})').schedule == Unscheduled()
    for arguments, message in [
        ("schedule=None, schedule_interval=None", "keep one"),
        ("schedule_intervall=None", "did you mean 'schedule_interval'"),
        ("airflow_version=1", "give 2 or 3"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            parse(f'dag = DAG("d", {arguments})')
    with pytest.raises(Invalid, match=r"AIRFLOW_VERSION is '1.10'"):
        load_settings({"AIRFLOW__CORE__AIRFLOW_VERSION": "1.10"})


def daily(profile):
    window = {"start_date": datetime(2024, 1, 1, tzinfo=UTC), "end_date": datetime(2024, 1, 2, tzinfo=UTC)}
    return simulated("d", task("a"), schedule=CronInterval("0 0 * * *"), catchup=True, profile=profile, **window)


def test_an_unsettled_dag_waits_and_its_runs_by_hand_settle_nothing(sim):
    def seen():
        with sim.store.read() as db:
            run_ids = sorted(db.scalars(sa.select(t.dag_run.c.run_id)))
            return run_ids, db.scalar(sa.select(t.dag.c.warning)), dags.past_profile(db, "d")

    sim.add(daily(replace(AIRFLOW_3, unsettled=UNSETTLED)))
    sim.trigger("d")
    assert seen() == (["r"], UNSETTLED, None)
    sim.add(daily(RAN_AS_2))
    assert seen() == (["r", *(f"scheduled__2024-01-0{day}T00:00:00+00:00" for day in (1, 2))], None, RAN_AS_2)
    profiles = {process.job.run.run_id: process.job.code.profile for process in sim.processes.values()}
    assert profiles.pop("r") == AIRFLOW_3 and set(profiles.values()) == {AIRFLOW_2}


def test_the_past_is_read_from_an_encrypted_definition_too(sim):
    deferral = DeferralDef(TriggerDef("a.Trigger", "{}"), "execute", "{}")
    sim.add(simulated("d", task("a", starts_deferred=deferral), profile=RAN_AS_2), paused=True)
    sim.trigger("d")
    with sim.store.read() as db:
        assert "profile" not in db.scalar(sa.select(t.dag_version.c.data))
        assert dags.past_profile(db, "d") == RAN_AS_2


def test_a_change_of_profile_loses_no_slot_to_a_taken_id(sim):
    sim.add(replace(daily(AIRFLOW_3), end_date=datetime(2024, 1, 1, tzinfo=UTC)))
    sim.add(daily(RAN_AS_2))
    with sim.store.read() as db:
        assert sorted(date.day for date in db.scalars(sa.select(t.dag_run.c.logical_date))) == [1, 2]
