"""A control world in a dict, and a naive way to run a DAG's tasks against it."""

import json
import math
from datetime import UTC, datetime

import msgspec

from tradewind.model import requests as r
from tradewind.model.code import Source
from tradewind.model.dag import FixedLength, OutputLength
from tradewind.model.jobs import Code, RunTask
from tradewind.model.runs import Failed, InstanceInfo, RunInfo, Skipped, Succeeded
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.runtime.attempt import run_attempt
from tradewind.sdk import link
from tradewind.sdk.serialize import serialize_dag

DATE = datetime(2024, 3, 5, 6, tzinfo=UTC)
CODE = Code(Source(file="dags/test.py", modules={}), "snapshot")
ENDS = {Succeeded: ("success", "success"), Failed: ("failed", "failure"), Skipped: ("skipped", "skipped")}


def run_info(dag_id, date=DATE, **fields):
    fields = {"run_id": "run", "run_type": RunType.MANUAL, "state": RunState.RUNNING, "run_after": DATE} | fields
    return RunInfo(
        dag_id=dag_id, logical_date=date, **{"data_interval_start": date, "data_interval_end": date} | fields
    )


class FakeLink:
    def __init__(self):
        self.requests, self.masked = [], []
        self.xcoms, self.variables, self.connections, self.outcomes, self.store = {}, {}, {}, {}, {}
        self.runs, self.instances = [], []
        self.current = None

    def __enter__(self):
        self.previous = link.connect(self)
        return self

    def __exit__(self, *exception):
        link.connect(self.previous)

    def sent(self, kind):
        return [request for request in self.requests if isinstance(request, kind)]

    def pushed(self, of):
        return sorted(
            (index, text) for (task, index, key), text in self.xcoms.items() if (task, key) == (of.task_id, of.key)
        )

    def ask(self, request):
        request = msgspec.msgpack.decode(msgspec.msgpack.encode(r.Asked(1, request)), type=r.Asked).request
        self.requests.append(request)
        match request:
            case r.MaskSecrets(secrets):
                self.masked += secrets
            case r.GetVariable(key):
                return r.Secret(self.variables.get(key))
            case r.SetVariable(key, value):
                self.variables[key] = value
            case r.DeleteVariable(key):
                self.variables.pop(key, None)
            case r.GetConnection(conn_id):
                return r.Secret(self.connections.get(conn_id))
            case r.GetXCom(of, index):
                return self.xcoms.get((of.task_id, index, of.key))
            case r.GetXComItem(of, position):
                whole = json.loads(self.xcoms[of.task_id, -1, of.key])
                if isinstance(whole, dict):
                    return None if r.TYPE_KEY in whole else json.dumps(list(whole.items())[position])
                return json.dumps(whole[position])
            case r.CountXComs(of):
                return len(self.pushed(of))
            case r.GetXComPage(of, offset, limit):
                return self.pushed(of)[offset : offset + limit]
            case r.PushXCom(key, value):
                self.xcoms[*self.current, key] = value
            case r.GetTaskStore(key):
                return self.store.get(key)
            case r.SetTaskStore(key, value):
                self.store[key] = value
            case r.FindRuns():
                found = [run for run in self.runs if not request.before or run.logical_date < request.before]
                return [run for run in found if not request.states or run.state in request.states][: request.limit]
            case r.FindInstances():
                return [one for one in self.instances if not request.run_ids or one.run_id in request.run_ids]
            case r.Finish(outcome):
                self.outcomes[self.current] = outcome
                self.xcoms |= {(*self.current, key): text for key, text in getattr(outcome, "xcoms", {}).items()}
                state, event = ENDS.get(type(outcome), ("deferred", None))
                return r.Verdict(TaskState(state), datetime.now(UTC), event)
        return None

    tell = ask

    def attempt(self, dag, task_id, map_index=-1, run=None, start_date=None, **job):
        """Run one attempt and return its outcome."""
        run = run or run_info(dag.dag_id)
        self.current = task_id, map_index
        ids = {"dag_id": dag.dag_id, "run_id": run.run_id, "task_id": task_id, "map_index": map_index}
        instance = InstanceInfo(
            **ids, try_number=1, state=TaskState.RUNNING, start_date=start_date or datetime.now(UTC)
        )
        run_attempt(dag, RunTask(code=CODE, run=run, instance=instance, **job))
        return self.outcomes[self.current]

    def run(self, dag, **run):
        """Run every instance in order, whatever became of those before it. Return what each gave, by task."""
        definition, lengths, results = serialize_dag(dag), {}, {}

        def count(length):
            if isinstance(length, FixedLength):
                return length.count
            if isinstance(length, OutputLength):
                return lengths[length.task_id]
            return {"product": math.prod, "sum": sum, "min": min, "max": max}[length.how](map(count, length.parts))

        for task in definition.tasks:
            group = dag.get_task(task.task_id).get_closest_mapped_task_group()
            length = task.length or (group and group.expansion.length())
            indexes = range(count(length)) if length else [-1]
            job = {"lengths": dict(lengths), "instance_count": len(indexes)} if length else {}
            ended = [self.attempt(dag, task.task_id, index, run_info(dag.dag_id, **run), **job) for index in indexes]
            sizes = [getattr(outcome, "result_length", None) for outcome in ended]
            lengths[task.task_id] = sum(size is not None for size in sizes) if length else sizes[0] or 0
            values = [
                json.loads(one.xcoms.get("return_value", "null")) if type(one) is Succeeded else one for one in ended
            ]
            results[task.task_id] = values if length else values[0]
        return results
