"""Draws an estate from a seed: ordinary DAGs in three layers, and among them the causes that insights should find."""

import random
from dataclasses import dataclass, field

MINUTE, HOUR = 60, 3600
TEAMS = ["sales", "finance", "ads", "search", "supply", "support", "risk", "growth"]
TOPICS = ["orders", "users", "items", "stock", "clicks", "refunds", "prices", "stores", "claims", "visits", "leads"]
POOL, POOL_SLOTS = "legacy_db", 2
FEWEST_DAGS = 60


@dataclass
class Task:
    """It follows the task before it, unless `after` says otherwise."""

    id: str
    seconds: float = 2
    after: list | None = None
    sql: str | None = None
    pool: str = "default_pool"
    retries: int = 2
    retry_delay: float = 5 * MINUTE
    outlet: bool = False
    # For a sensor: its mode, and the DAG and task that it waits for. With no target it waits for a file.
    sensor: str | None = None
    target: tuple | None = None
    delta: float = 0
    poke: float = MINUTE
    timeout: float = 6 * HOUR
    triggers: str | None = None
    waits: bool = False
    # Given the night, counted back from the last, the try and a number from 0 to 1: the error, if any.
    error: object = None
    is_rerun_by_hand: bool = False
    # From which night on it is how many times slower.
    slows: tuple | None = None
    cost: float = 0


@dataclass
class Dag:
    id: str
    team: str
    layer: str
    # Seconds after midnight, or the DAGs whose assets start it. With neither, it is triggered.
    at: int | None = None
    assets: list = field(default_factory=list)
    tasks: list = field(default_factory=list)
    deadline: float | None = None
    parse_seconds: float = 0

    def task(self, task_id):
        return next(task for task in self.tasks if task.id == task_id)


class Plan:
    def __init__(self, seed, size):
        if size < FEWEST_DAGS:
            raise SystemExit(f"The planted causes need at least {FEWEST_DAGS} DAGs")
        self.seed, self.random, self.dags, self.planted = seed, random.Random(seed), {}, {}
        self._numbers = self.random.sample(range(size), size)
        self._plant_the_late_chain()
        self._plant_failures()
        self._plant_tangles()
        rest = size - len(self.dags)
        sources = [self._ingest() for _ in range(rest * 2 // 5)]
        marts = [self._consumer("transform", self.random.sample(sources, 2)) for _ in range(rest * 2 // 5)]
        while len(self.dags) < size:
            self._consumer("serve", [self.random.choice(marts)])
        for dag in self.dags.values():
            for before, task in zip([None, *dag.tasks], dag.tasks, strict=False):
                task.after = task.after if task.after is not None else [before.id] if before else []

    def _dag(self, layer, *tasks, **options):
        team = self.random.choice(TEAMS)
        dag = Dag(f"{layer}_{team}_{self.random.choice(TOPICS)}_{self._numbers.pop()}", team, layer, **options)
        dag.tasks = [*tasks, Task("publish", outlet=True)]
        self.dags[dag.id] = dag
        return dag

    def _minutes(self, least, most):
        return self.random.randint(least, most) * MINUTE

    def _ingest(self, **options):
        arrives = Task("wait_for_file", self._minutes(1, 20), sensor=self.random.choice(["deferred", "reschedule"]))
        load, check = Task("load", self._minutes(2, 15), cost=0.4), Task("check", self._minutes(1, 2))
        dag = self._dag("ingest", arrives, load, check, at=self._minutes(0, 59), **options)
        load.sql = f"DELETE FROM raw.{dag.id} WHERE day = '{{{{ ds }}}}'; "
        load.sql += f"INSERT INTO raw.{dag.id} SELECT * FROM landing.{dag.id}"
        return dag

    def _sensor(self, source, at, mode=None, **options):
        mode = mode or self.random.choice(["poke", "reschedule", "deferred", "deferred"])
        options = {"target": (source.id, "publish"), "delta": at - source.at, "after": []} | options
        return Task(f"wait_for_{source.id}", sensor=mode, **options)

    def _consumer(self, layer, sources, way=None, **options):
        ways = [
            "assets",
            *["sensors"] * all(each.at is not None for each in sources),
            *["trigger"] * (len(sources) == 1),
        ]
        way, sensors = way or self.random.choice(ways), []
        if way == "sensors":
            options.setdefault("at", max(each.at for each in sources) + self._minutes(5, 40))
            sensors = [self._sensor(source, options["at"]) for source in sources]
        elif way == "assets":
            options["assets"] = [source.id for source in sources]
        build = Task("build", self._minutes(3, 25), after=[sensor.id for sensor in sensors], cost=1.5)
        dag = self._dag(layer, *sensors, build, Task("check", self._minutes(1, 3)), **options)
        build.sql = self._select(dag, sources)
        if way == "trigger":
            sources[0].tasks.append(Task(f"start_{dag.id}", after=["publish"], triggers=dag.id))
        return dag

    def _select(self, dag, sources):
        tables = " NATURAL JOIN ".join(f"{'raw' if each.layer == 'ingest' else 'mart'}.{each.id}" for each in sources)
        return f"INSERT INTO mart.{dag.id} WITH fresh AS (SELECT * FROM {tables}) SELECT * FROM fresh"

    def _plant_the_late_chain(self):
        """Five DAGs that should be done by 06:00, tied in each way that there is, and losing time in each way."""
        source = self._ingest()
        extract = Task("extract", self._minutes(10, 20), pool=POOL)
        staged = self._dag("transform", extract, Task("build", self._minutes(40, 60)), at=self._minutes(180, 200))
        extract.sql = self._select(staged, [source])
        hogs = [
            self._dag("serve", Task("export", self._minutes(45, 60), pool=POOL), at=self._minutes(120, 150))
            for _ in range(6)
        ]
        slows = (self.random.randint(6, 16), self.random.uniform(1.8, 3))
        model = self._dag("transform", Task("score", self._minutes(20, 30), slows=slows))
        sensor = self._sensor(staged, 2 * HOUR, "poke", poke=self._minutes(35, 50))
        quota = "Forbidden: 403 Quota exceeded: too many concurrent queries for project {}"
        merge = Task("merge", self._minutes(15, 25), retry_delay=20 * MINUTE)
        merge.error = lambda night, number, dice: (
            number == 1 and (dice < 0.6 or night < 2) and quota.format(night + 4100)
        )
        mart = self._dag(
            "transform", sensor, merge, Task("run_model", triggers=model.id, waits=True), at=2 * HOUR, deadline=4 * HOUR
        )
        mart.tasks.insert(-1, Task("profile", self._minutes(5, 10), after=[sensor.id]))
        mart.task("publish").after = ["run_model", "profile"]
        board = self._consumer("serve", [mart], "assets")
        chain = [
            (source, "load"),
            (staged, "extract"),
            (staged, "build"),
            (mart, "merge"),
            (model, "score"),
            (board, "build"),
        ]
        self.planted |= {
            "late_asset": board.id,
            "critical_tasks": [f"{dag.id}.{task}" for dag, task in chain],
            "task_with_slack": f"{mart.id}.profile",
            "late_schedule": staged.id,
            "narrow_pool": POOL,
            "pool_hogs": [f"{dag.id}.export" for dag in hogs],
            "poking_sensor": f"{mart.id}.{sensor.id}",
            "slower_task": f"{model.id}.score",
            "missed_deadline": mart.id,
            "failures": {"infrastructure": f"{mart.id}.merge"},
        }

    def _plant_failures(self):
        def plant(cause, task_id, error, **options):
            task = (dag := self._ingest()).task(task_id)
            vars(task).update(error=error, **options)
            self.planted["failures"][cause] = f"{dag.id}.{task_id}"
            return dag

        def often(night, dice):
            return dice < 0.2 or night % 9 == 4

        late = "AirflowSensorTimeout: Sensor has timed out after {:.1f} s of waiting"
        plant("upstream", "wait_for_file", lambda n, _, d: often(n, d) and late.format(3600 + d), retries=0)
        nulls = "AirflowException: The quality check not_null(id) failed: {} rows have no id"
        plant("data", "check", lambda n, _, d: often(n, d) and nulls.format(int(d * 9000) + 1), retries=0)
        # A dropped connection leaves a table behind, which fails the retries until someone steps in.
        tries = [
            "OperationalError: connection reset by peer",
            *['DuplicateTable: relation "tmp_{}" already exists'] * 2,
        ]
        dag = plant(
            "rerun", "load", lambda n, k, d: often(n, d) and k <= 3 and tries[k - 1].format(n), is_rerun_by_hand=True
        )
        self.planted["manual_reruns"] = dag.id
        since = self.random.randint(3, 6)
        broken = plant("code", "load", lambda night, *_: night < since and "KeyError: 'discount'", retries=1)
        first = self._consumer("transform", [broken], "assets")
        below = [first, self._consumer("serve", [first], "trigger"), self._consumer("transform", [broken], "sensors")]
        costly, slow = self._ingest(), self._ingest(parse_seconds=1.1)
        costly.task("load").cost = 60
        self.planted |= {
            "stale_asset": broken.id,
            "held_up": {broken.id: sorted(dag.id for dag in below)},
            "costly_dag": costly.id,
            "slow_file": f"{slow.id}.py",
        }

    def _plant_tangles(self):
        def waiting(source, **options):
            at = source.at + HOUR
            return self._dag("transform", self._sensor(source, at, "reschedule", timeout=HOUR, **options), at=at)

        one = self._dag("transform", at=self._minutes(60, 90))
        last = waiting(middle := waiting(one))
        one.tasks.insert(0, self._sensor(last, one.at, "reschedule", timeout=HOUR))
        source, twin = self._ingest(), self._ingest()
        twin.task("check").sql = f"UPDATE raw.{source.id} SET id = 0 WHERE id IS NULL"
        self.planted["problems"] = {
            "cycle": sorted(dag.id for dag in (one, middle, last)),
            "missing_target": [waiting(source, target=(f"{source.id}_old", "publish")).id],
            "dates_never_match": sorted(
                [waiting(source, delta=self.random.choice([0, -HOUR, 2 * HOUR])).id, source.id]
            ),
            "no_producer": [self._dag("serve", assets=["retired_feed"]).id],
            "shared_table": sorted([source.id, twin.id]),
        }
