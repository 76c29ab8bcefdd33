import subprocess
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from engine import wait_for
from real_airflow import command, start

from tests.support.server import until


def kill_at(step, server, *arguments):
    program = [server.program, "airflow", *arguments]
    with subprocess.Popen(
        program, env=server.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        said = []
        for line in process.stdout:
            said.append(line)
            if line.startswith(f"{step}/"):
                return process.kill()
    raise AssertionError("".join(said))


def test_a_group_moves_with_its_asset_queue_and_its_past(theirs, ours):
    start(ours)
    refusal = command(ours, "take-over", "shop", "--yes", status=1)
    assert "the sensor audit.wait waits for shop" in refusal
    assert "take-over audit invoices refunds shop" in refusal
    command(ours, "take-over", "audit", "invoices", "refunds", "shop", "--yes", "--database", theirs.database_url)
    paused = {dag["dag_id"]: dag["is_paused"] for dag in ours.collection("/dags", "dags")}
    assert [paused[name] for name in ("audit", "invoices", "refunds", "shop")] == [True, False, False, False]

    assert ours.trigger("invoices").wait().xcom("log_in") == ["s3cret-pass"[::-1], "eu", "grüß dich"]
    (returns,) = (asset for asset in ours.collection("/assets", "assets") if "returns" in asset["uri"])
    ours.api("POST", "/assets/events", {"asset_id": returns["id"]})
    (refund,) = until("a refund", lambda: ours.runs("refunds"))
    assert len(refund.wait().get("/upstreamAssetEvents")["asset_events"]) == 3
    assert len(ours.runs("shop")) == 2
    assert len(ours.runs("invoices")) == len(theirs.runs("invoices")) + 1
    last = ours.runs("shop")[-1]
    last.clear("load", include_downstream=False)
    assert last.wait().states() == dict.fromkeys(["regions", "load[0]", "load[1]", "publish"], "success")
    ours.api("PATCH", "/dags/audit", {"is_paused": False})
    (audit,) = until("an audit", lambda: ours.runs("audit"))
    audit.wait_task("wait", "running").mark("wait", "failed")
    date = datetime.fromisoformat(audit.wait().get()["logical_date"])
    ours.api("PATCH", "/dags/audit", {"is_paused": True})
    ours.api("POST", "/assets/events", {"asset_id": returns["id"]})

    said = command(ours, "hand-back", "audit", "invoices", "refunds", "shop", "--yes")
    assert "the event of s3://shop/returns that is queued for refunds" in said.partition("1/4")[0]
    paused = {dag["dag_id"] for dag in theirs.collection("/dags", "dags") if dag["is_paused"]}
    assert paused == {"audit", "ledger", "ticker"}
    assert not theirs.request("GET", "/dags/refunds/assets/queuedEvents").json().get("queued_events")
    (stand_in,) = theirs.runs("audit")
    assert (datetime.fromisoformat(stand_in["logical_date"]), stand_in["state"]) == (date, "failed")
    assert theirs.api("GET", f"/dags/audit/dagRuns/{stand_in['dag_run_id']}/taskInstances/wait")["state"] == "failed"


def test_after_weeks_here_airflow_goes_on_with_the_next_slot_and_from_the_watermarks(theirs, ours):
    start(ours)
    command(ours, "take-over", "ledger", "--yes", "--database", theirs.database_url)
    ours.api("PATCH", "/dags/ledger", {"is_paused": False})
    until("24 runs", lambda: ours.api("GET", "/dags/ledger/dagRuns", state="success")["total_entries"] == 24)
    if theirs.version == 2:
        plan = command(ours, "hand-back", "ledger", "--dry-run")
        assert "takes no XComs, but --database would): the XCom day of ledger.post" in plan
    said = command(ours, "hand-back", "ledger", "--yes", "--database", theirs.database_url)
    assert "not plain JSON): the XCom span of ledger.post" in said.partition("1/4")[0]

    def ended():
        runs = theirs.runs("ledger")
        return len(runs) == 25 and all(run["state"] in ("success", "failed") for run in runs) and runs

    *recorded, new = sorted(wait_for("Airflow's run", ended, 600, every=1), key=lambda run: run["logical_date"])
    assert [(run["dag_run_id"][:11], run["state"]) for run in recorded] == [("tradewind__", "success")] * 24
    # Each parse of the file puts Airflow's schedule back to the latest run that is not manual.
    assert recorded[-1]["run_type"] != "manual"
    path = f"/dags/ledger/dagRuns/{quote(new['dag_run_id'], safe='')}/taskInstances/post/xcomEntries/return_value"
    names = ["variable", "xcom", "state"][: theirs.version]
    assert theirs.api("GET", path)["value"] == dict.fromkeys(names, "2024-01-24")

    command(ours, "take-over", "ledger", "--yes")
    assert "2024-01-25" in ours.api("GET", "/variables/ledger")["value"]
    if theirs.version == 3:
        (books,) = (asset for asset in ours.collection("/assets", "assets") if "books" in asset["uri"])
        assert ours.api("GET", f"/assets/{books['id']}/state-store/day")["value"] == "2024-01-25"


def test_each_slot_runs_once_though_the_commands_are_killed_at_each_step(theirs, ours):
    witness, tick = Path(theirs.env["WITNESS"]), int(theirs.env["TICK_SECONDS"])
    witness.touch()

    def slots():
        return [(int(slot), engine) for slot, engine in map(str.split, witness.read_text().splitlines())]

    def wait_for_a_run_on(engine):
        count = len(slots())
        until(f"a run on {engine}", lambda: engine in [each for _, each in slots()[count:]])

    start(ours)
    theirs.set_paused("ticker", False)
    command(ours, "import", "ticker")
    assert not ours.api("GET", "/dags/ticker")["is_paused"]
    wait_for_a_run_on("airflow")
    for name, steps, engine in (("take-over", 5, "tradewind"), ("hand-back", 4, "airflow")):
        for step in range(1, steps + 1):
            if (name, step, theirs.version) == ("hand-back", 4, 2):
                said = command(ours, name, "ticker", "--yes", status=1)
                (advice,) = (line for line in said.splitlines() if "airflow dags backfill" in line)
                subprocess.run(advice, shell=True, env=theirs.env, check=True)
            kill_at(step, ours, name, "ticker", "--yes")
        command(ours, name, "ticker", "--yes")
        wait_for_a_run_on(engine)
    theirs.set_paused("ticker", True)

    times, engines = zip(*slots(), strict=True)
    first = int(theirs.env["TICK_START"])
    assert list(times) == list(range(first, first + tick * len(times), tick))
    assert [now for now, before in zip(engines, [None, *engines], strict=False) if now != before] == [
        "airflow",
        "tradewind",
        "airflow",
    ]
