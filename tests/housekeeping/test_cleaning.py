import csv
import os
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
import sqlalchemy as sa
from msgspec.structs import replace

from tests.support.simulation import SUCCESS, dag, task
from tradewind.api.chores import chores_of
from tradewind.config import load_settings
from tradewind.config.settings import Retention
from tradewind.housekeeping import archive, cleaning, log_files
from tradewind.housekeeping.cleaning import Cleaning
from tradewind.model.assets import AssetDef, AssetsAll, Emission
from tradewind.model.runs import Failed, Succeeded
from tradewind.operations import dags, instances
from tradewind.parsing import record
from tradewind.schedules import CronTrigger
from tradewind.store import installation
from tradewind.store import tables as t

LATER = datetime.now(UTC) + timedelta(hours=1)
ORDERS, USERS = AssetDef("orders", "orders"), AssetDef("users", "users")


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


def clean(sim, **options):
    job = Cleaning(sim.settings, sim.store, **options)
    job.asset_events(LATER)
    job.runs(LATER)
    sim.restart() if not sim.processes else sim.step()


def run_ids(sim, dag_id="d"):
    return [row.run_id for row in sim.rows(t.dag_run, dag_id=dag_id)]


def play(sim, number, outcome=SUCCESS, dag_id="d"):
    sim.trigger(dag_id, f"r{number}", logical_date=day(number))
    sim.finish_all(lambda job: outcome if job.run.dag_id == dag_id else SUCCESS)


def test_the_latest_run_and_the_latest_success_stay(sim):
    sim.add(dag("d", task("a")), dag("other", task("a")))
    for number in range(1, 6):
        play(sim, number, SUCCESS if number < 3 else Failed(error="no"))
        play(sim, number, dag_id="other")
    clean(sim, except_dag_ids=["other"])
    assert run_ids(sim) == ["r2", "r5"]
    assert len(run_ids(sim, "other")) == 5
    assert len(sim.rows(t.task_instance)) == 7


def test_a_failure_goes_on_holding_back_what_depends_on_the_past(sim):
    sim.add(dag("d", task("a", depends_on_past=True)))
    for number in (1, 2, 3, 4):
        play(sim, number, Failed(error="no") if number == 3 else SUCCESS)
    clean(sim)
    assert run_ids(sim) == ["r2", "r3", "r4"]
    assert "of run r3" in sim.instances("r4")["a"].reason


def test_a_run_that_is_cleared_meanwhile_keeps_its_past(sim):
    sim.add(dag("d", task("a")))
    for number in range(1, 6):
        play(sim, number)

    def meanwhile(what, done, total):
        if done == 1:
            sim.do(instances.clear, instances.Selection("d", "r3"))

    clean(sim, batch_rows=1, on_progress=meanwhile)
    assert run_ids(sim) == ["r2", "r3", "r4", "r5"]


def test_a_catchup_runs_no_date_twice(sim):
    daily = dag("d", task("a"), schedule=CronTrigger("0 0 * * *"), start_date=day(1), end_date=day(6), catchup=True)
    sim.add(replace(daily, end_date=day(3)))
    sim.finish_all()
    for number in (4, 5):  # Filled by hand, ahead of the schedule.
        play(sim, number)
    clean(sim)
    assert [row.logical_date.day for row in sim.rows(t.dag_run)] == [3, 4, 5]
    sim.add(daily)
    assert [process.job.run.logical_date.day for process in sim.processes.values()] == [6]


def test_queued_events_stay_with_the_runs_that_sent_them(sim):
    both = dag("both", task("a"), asset_condition=AssetsAll((ORDERS, USERS)), batch_asset_events=True)
    sim.add(dag("d", task("a", outlets=(ORDERS, USERS))), both)
    for number, assets in enumerate([(ORDERS, USERS), (USERS, ORDERS), (ORDERS,), (ORDERS,), (), ()], 1):
        play(sim, number, Succeeded(emissions=tuple(map(Emission, assets))))
    clean(sim)
    assert run_ids(sim) == ["r3", "r4", "r6"]
    assert [row.source_run_id for row in sim.rows(t.asset_event)] == ["r2", "r3", "r4"]  # r2's is the last of users.
    play(sim, 7, Succeeded(emissions=(Emission(USERS),)))
    assert len(sim.rows(t.asset_delivery, dag_run_id=sim.rows(t.dag_run, dag_id="both")[-1].id)) == 3


def test_a_catchup_on_assets_misses_no_event_and_takes_none_twice(sim):
    sim.add(dag("d", task("a", outlets=(ORDERS,))), dag("c", task("a"), asset_condition=ORDERS, catchup=True))
    sends = Succeeded(emissions=(Emission(ORDERS),))
    for number in range(1, 6):
        sim.do(dags.set_paused, ["c"], number > 3)
        play(sim, number, sends)
    Cleaning(sim.settings, sim.store).runs(LATER)
    assert len(run_ids(sim, "c")) == 3
    clean(sim)
    assert len(run_ids(sim, "c")) == 1
    sim.do(dags.set_paused, ["c"], False)
    play(sim, 6, sends)
    assert len(run_ids(sim, "c")) == 1 + 3


def test_nothing_is_deleted_by_default(settings):
    assert [chore.name for chore in chores_of(settings) if "housekeeping" in chore.work] == []
    keeping = replace(settings, retention=Retention(log_days=1))
    assert len([chore for chore in chores_of(keeping) if "housekeeping" in chore.work]) == 2


def test_retention_deletes_each_kind_after_its_own_time(old_store, settings):
    def oldest(column):
        with old_store.read() as db:
            return (datetime.now(UTC) - db.scalar(sa.select(sa.func.min(column)))) / timedelta(days=1)

    hourly = sa.select(t.dag_run.c.dag_id).group_by(t.dag_run.c.dag_id).order_by(sa.func.count().desc()).limit(1)
    with old_store.write() as db:  # The others' latest runs stay, however old.
        db.execute(t.dag.delete().where(t.dag.c.dag_id != hourly.scalar_subquery()))
    assert oldest(t.dag_run.c.end_date) > 3
    cleaning.apply_retention(replace(settings, retention=Retention(run_days=2, xcom_days=1, audit_days=0.5)), old_store)
    assert 1.9 < oldest(t.dag_run.c.end_date) < 2.3
    assert 0.9 < oldest(t.xcom.c.timestamp) < 1.3
    assert oldest(t.audit_event.c.at) < 0.5
    with old_store.read() as db:
        assert db.scalar(sa.select(t.audit_event.c.extra).filter_by(event="db_clean"))["deleted"]["runs"] > 20
        assert not archive.names(db)


def test_code_goes_once_nothing_needs_it(sim):
    sim.add(dag("d", task("a")))
    play(sim, 1)
    files = {name: name.encode() for name in ("ran", "current", "unused", "back")}
    manifests = {"simulated": {"dags/a.py": "ran"}, "today": {"dags/a.py": "current"}}
    with sim.store.write() as db:
        record.store_code(db, files | {name: msgspec.json.encode(each) for name, each in manifests.items()}, day(1))
        record.store_code(db, {"back": b"back"}, datetime.now(UTC))
        installation.put(db, "snapshot", "today", day(1))
        db.execute(t.dag_run.update().values(end_date=day(1)))
    Cleaning(sim.settings, sim.store).code(LATER)
    assert {row.digest for row in sim.rows(t.code)} == {"ran", "current", "back", "simulated", "today"}
    Cleaning(sim.settings, sim.store).code(LATER, of_old_runs=True)
    assert {row.digest for row in sim.rows(t.code)} == {"current", "back", "today"}


def test_log_retention_removes_only_old_runs_folders(sim):
    sim.add(dag("d", task("a")))
    play(sim, 1)
    play(sim, 2)
    with sim.store.write() as db:
        db.execute(t.dag_run.update().filter_by(run_id="r1").values(end_date=day(1)))
    names = [sim.run("r1").uid, "0" * 20, sim.run("r2").uid, "run_id=airflows"]
    for name in names:
        (folder := sim.settings.logs_folder / "d" / name).mkdir(parents=True)
        (folder / "a.log").touch()
        os.utime(folder, (0, 0))
    log_files.apply_retention(replace(sim.settings, retention=Retention(log_days=30)), sim.store)
    assert sorted(os.listdir(sim.settings.logs_folder / "d")) == sorted(names[2:])


def test_whatever_goes_with_a_run_is_found_by_an_index():
    for table in archive.OF_RUNS:
        leading = [next(iter(each.columns)).name for each in (table.primary_key, *table.indexes)]
        assert "dag_run_id" in leading, table.name


@pytest.fixture
def at(cli, old_store, settings, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", settings.home)
    monkeypatch.setenv("TRADEWIND__DATABASE__URL", settings.database_url)
    return "--clean-before-timestamp", (datetime.now(UTC) - timedelta(days=2)).isoformat()


def test_db_clean_archives_what_it_deletes(cli, at, old_store, tmp_path):
    def count():
        with old_store.read() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(t.task_instance))

    with old_store.read() as db:
        first = db.execute(sa.select(t.dag_run).order_by(t.dag_run.c.id)).first()
    (folder := load_settings().logs_folder / first.dag_id / first.uid).mkdir(parents=True)
    before, plan = count(), cli("db", "clean", *at, "--dry-run", "-v").out
    for wrong in (["-t", "task_instance"], ["-t", "runs"], ["--exclude-dag-ids", "typo"], ["--asset-ids", "1"]):
        cli("db", "clean", *at, "-y", *wrong, code=1)
    assert count() == before
    done = cli("db", "clean", *at, "-y", "--error-on-cleanup-failure").out
    assert done.startswith(plan.replace("Would delete", "Deleted").strip())
    assert count() < before * 0.8 and folder.exists()
    cli("db", "export-archived", "--output-path", str(tmp_path), "--drop-archives", "-y")
    (file,) = tmp_path.glob("*__task_instance__*.csv")
    with file.open(newline="") as text:
        assert len({(row["dag_run_id"], row["serial"]) for row in csv.DictReader(text)}) == before - count()
    assert not folder.exists()
    assert cli("db", "drop-archived").out == "Dropped 0 archive table(s)\n"
