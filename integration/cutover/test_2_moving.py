import subprocess
from datetime import datetime
from pathlib import Path

from real_airflow import command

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
    ours.start()
    ours.wait_for_dag("shop")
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

    command(ours, "hand-back", "audit", "invoices", "refunds", "shop", "--yes")
    assert {dag["dag_id"] for dag in theirs.collection("/dags", "dags") if dag["is_paused"]} == {"audit", "ticker"}
    assert not theirs.request("GET", "/dags/refunds/assets/queuedEvents").json().get("queued_events")
    (stand_in,) = theirs.runs("audit")
    assert (datetime.fromisoformat(stand_in["logical_date"]), stand_in["state"]) == (date, "failed")
    assert theirs.api("GET", f"/dags/audit/dagRuns/{stand_in['dag_run_id']}/taskInstances/wait")["state"] == "failed"


def test_each_slot_runs_once_though_the_commands_are_killed_at_each_step(theirs, ours):
    witness, tick = Path(theirs.env["WITNESS"]), int(theirs.env["TICK_SECONDS"])
    witness.touch()

    def slots():
        return [(int(slot), engine) for slot, engine in map(str.split, witness.read_text().splitlines())]

    def wait_for_a_run_on(engine):
        count = len(slots())
        until(f"a run on {engine}", lambda: engine in [each for _, each in slots()[count:]], 300 + 2 * tick)

    ours.start()
    ours.wait_for_dag("ticker")
    theirs.set_paused("ticker", False)
    command(ours, "import", "ticker")
    assert not ours.api("GET", "/dags/ticker")["is_paused"]
    wait_for_a_run_on("airflow")
    for name, steps, engine in (("take-over", 5, "tradewind"), ("hand-back", 4, "airflow")):
        for step in range(1, steps + 1):
            kill_at(step, ours, name, "ticker", "--yes")
        command(ours, name, "ticker", "--yes")
        wait_for_a_run_on(engine)
    theirs.set_paused("ticker", True)

    times, engines = zip(*slots(), strict=True)
    start = int(theirs.env["TICK_START"])
    assert list(times) == list(range(start, start + tick * len(times), tick))
    assert [now for now, before in zip(engines, [None, *engines], strict=False) if now != before] == [
        "airflow",
        "tradewind",
        "airflow",
    ]
