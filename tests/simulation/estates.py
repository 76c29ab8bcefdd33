"""Random DAGs."""

from datetime import timedelta

from msgspec.structs import replace

from tests.simulation.determinism import START
from tests.support.simulation import dag, task
from tradewind.model.assets import AssetDef, AssetsAll, AssetsAny, TriggerDef
from tradewind.model.dag import DeadlineDef, DeferralDef, FixedLength, GroupDef, OutputLength
from tradewind.model.states import TriggerRule
from tradewind.schedules import Custom
from tradewind.schedules.delta import DeltaInterval

SECRET = "hunter2"
TRIGGER = TriggerDef("some.Trigger", f'"{SECRET}"')
ASSETS = AssetDef("x", "x://"), AssetDef("y", "y://")
POOL, UNSERVED_QUEUE = "small", "unserved"
# The rules raise an error for each run of this DAG.
POISON = "poison"
PERIOD = timedelta(seconds=6)
_RULES = [TriggerRule.ALL_SUCCESS] * 14 + [rule for rule in TriggerRule if rule != TriggerRule.ALL_DONE_SETUP_SUCCESS]


def random_estate(rng):
    scheduled = {"schedule": DeltaInterval(PERIOD), "start_date": START - PERIOD, "end_date": START + PERIOD}
    condition = rng.choice([ASSETS[0], AssetsAny(ASSETS), AssetsAll(ASSETS)])
    batches = isinstance(condition, AssetsAll) or rng.random() < 0.5
    kinds = [
        (0.8, dag("manual")),
        (0.5, dag("other")),
        (0.3, dag("third")),
        (0.6, dag("scheduled", catchup=rng.random() < 0.6, **scheduled)),
        (0.5, dag("consumer", asset_condition=condition, batch_asset_events=batches)),
        (0.1, dag("bad_timetable", schedule=Custom("some.Timetable", "{}"), start_date=START)),
        (0.1, dag(POISON, catchup=True, **rng.choice([{}, scheduled]))),
    ]
    chosen = [each for chance, each in kinds if rng.random() < chance] or [dag("manual")]
    return {each.dag_id: edited(rng, replace(each, max_active_runs=rng.randint(1, 3))) for each in chosen}


def edited(rng, definition):
    """Other tasks, under the same schedule."""
    has_teardown, count = rng.random() < 0.3, rng.randint(1, 4)
    tasks = [task("t0", is_setup=has_teardown, **_options(rng, definition))]
    for n in range(1, count):
        upstream = {f"t{rng.randrange(n)}" for _ in range(rng.randint(has_teardown, 2))}
        options = _options(rng, definition) | {"trigger_rule": rng.choice(_RULES)}
        if n < 3 and rng.random() < 0.2:
            options["group_id"] = "g"
        elif rng.random() < 0.25:
            options["length"] = rng.choice([FixedLength(2), OutputLength("t0")])
        upstream |= {"t0"} if options.keys() & {"group_id", "length"} else set()
        tasks.append(task(f"t{n}", *sorted(upstream), **options))
    if has_teardown:
        rule = TriggerRule.ALL_DONE_SETUP_SUCCESS
        tasks.append(task("teardown", *sorted({"t0", f"t{count - 1}"}), is_teardown=True, trigger_rule=rule))
    return replace(
        definition,
        tasks=tuple(tasks),
        groups=(GroupDef(group_id="g", length=OutputLength("t0")),),
        max_active_tasks=rng.choice([2, 16]),
        fail_fast=rng.random() < 0.15,
        dagrun_timeout=rng.choice([None, None, None, 15]),
        events=rng.choice([(), ("running", "success", "failure")]),
        deadlines=rng.choice([(), (), (), (DeadlineDef(reference="queued_at", interval=5),)]),
    )


def _options(rng, definition):
    chances = [
        (0.4, {"retries": 1, "retry_delay": rng.choice([0, 3])}),
        (0.4, {"pool": POOL, "pool_slots": rng.choice([1, 1, 1, 2])}),
        (0.3, {"priority_weight": rng.randint(1, 9)}),
        (0.1, {"max_active_tis_per_dag": 1}),
        (0.1, {"execution_timeout": 4}),
        (0.1, {"depends_on_past": True}),
        (0.03, {"queue": UNSERVED_QUEUE}),
        (0.05, {"weight_rule": "some.Strategy"}),
        (0.05, {"starts_deferred": DeferralDef(TRIGGER, "resume", f'"{SECRET}"')}),
        (0 if definition.asset_condition else 0.25, {"outlets": (rng.choice(ASSETS),)}),
        (0.35, {"events": ("success", "failure", "retry", "skipped")}),
    ]
    options = {key: value for chance, each in chances if rng.random() < chance for key, value in each.items()}
    return {"retry_delay": 3} | ({"is_empty": True} if rng.random() < 0.08 else options)
