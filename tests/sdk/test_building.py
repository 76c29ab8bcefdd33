"""Building DAGs, and what the control world is told of them."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pendulum
import pytest

from tradewind import (
    DAG,
    BaseOperator,
    BashOperator,
    EmptyOperator,
    Label,
    Param,
    TaskGroup,
    chain,
    chain_linear,
    dag,
    setup,
    task,
    task_group,
    teardown,
)
from tradewind.model.dag import CombinedLength, FixedLength, OutputLength
from tradewind.runtime.loading import load_dags
from tradewind.sdk import link
from tradewind.sdk.serialize import serialize_dag
from tradewind.sdk.setup_teardown import context_wrapper


def empty(name, **kwargs):
    return EmptyOperator(task_id=name, **kwargs)


@task
def step(x=None):
    return x


def edges(build):
    with DAG("d") as built:
        build()
    return {f"{before}>{one.task_id}" for one in serialize_dag(built).tasks for before in one.upstream}


def test_wiring_helpers_and_labels():
    with DAG("d") as built:
        chain(empty("a"), [Label("1"), Label("2")], [empty("b"), empty("c")], Label("3"), empty("d"))
    assert serialize_dag(built).labels == (("a", "b", "1"), ("a", "c", "2"), ("b", "d", "3"), ("c", "d", "3"))
    assert edges(lambda: chain_linear([empty("a"), empty("b")], [empty("c")])) == {"a>c", "b>c"}
    assert edges(lambda: [empty("a")] << Label("x") << empty("b")) == {"b>a"}


def test_an_empty_group_passes_arrows_through():
    assert edges(lambda: empty("a") >> TaskGroup("g") >> empty("b")) == {"a>b"}


def test_what_follows_a_group_does_not_wait_for_its_teardown():
    def build():
        with TaskGroup("g") as group:
            create = empty("s")
            create >> empty("w") >> empty("t").as_teardown(setups=create)
        group >> empty("z")

    assert edges(build) == {"g.s>g.w", "g.w>g.t", "g.s>g.t", "g.w>z"}


def test_setup_blocks_nest():
    def build():
        with teardown(step.override(task_id="t"))(setup(step.override(task_id="s"))()):
            empty("a")
            with empty("s2").as_setup() >> context_wrapper([empty("t2").as_teardown()]):
                empty("b") >> empty("c")

    assert edges(build) == {"s>t", "s>a", "a>t", "s>s2", "t2>t", "s2>t2", "s2>b", "b>c", "c>t2"}


def test_a_setup_block_also_holds_tasks_that_have_edges_out_of_it():
    def build():
        before, after = empty("before"), empty("after")
        with empty("t").as_teardown(setups=empty("s")):
            before >> empty("a") >> after

    assert {"s>a", "a>t"} <= edges(build)


def test_a_setup_block_leaves_other_setups_as_they_are_wired():
    def build():
        with empty("t").as_teardown(setups=empty("s")):
            empty("a")
            empty("s2").as_setup() >> empty("b") >> empty("t2").as_teardown()

    assert edges(build) == {"s>t", "s>a", "a>t", "s2>b", "b>t2"}


def test_ids_are_numbered_on_from_the_highest():
    with DAG("d") as built:
        step.override(task_id="step__5")(), step(), step(), step.override(task_id="step__5")()
    assert built.task_ids == ["step__5", "step", "step__6", "step__7"]


def test_default_args_reach_every_constructor_and_unknown_ones_are_ignored():
    class Mixin:
        def __init__(self, colour="none", **kwargs):
            super().__init__(**kwargs)
            self.colour = colour

    class Painted(Mixin, BashOperator):
        pass

    defaults = {"colour": "red", "bash_command": "true", "retries": 1, "owner": "dag", "catchup": False}
    with DAG("d", default_args=defaults), TaskGroup("g", default_args={"retries": 2}), TaskGroup("h"):
        painted = Painted(task_id="p", default_args={"owner": "own"})
    assert (painted.colour, painted.bash_command, painted.retries, painted.owner) == ("red", "true", 2, "own")


def test_a_task_without_a_dag_joins_that_of_its_neighbour():
    built = DAG("d")
    empty("a", dag=built) >> empty("b")
    assert built.get_task("b").upstream_task_ids == {"a"}


def test_an_output_that_is_assigned_later_is_a_dependency_too():
    def build():
        BashOperator(task_id="shell", bash_command="").env = {"A": step()}

    assert edges(build) == {"step>shell"}


def test_dates_come_from_default_args_in_their_zone():
    start = pendulum.datetime(2024, 1, 1, tz="Europe/Oslo")
    with DAG("d", schedule="@daily", catchup=True, default_args={"start_date": start}) as built:
        empty("a"), empty("late", start_date=datetime(2024, 6, 1))
    definition = serialize_dag(built)
    assert (definition.timezone, definition.start_date) == ("Europe/Oslo", datetime(2023, 12, 31, 23, tzinfo=UTC))
    assert [one.start_date for one in definition.tasks] == [None, datetime(2024, 6, 1, tzinfo=UTC)]


def test_task_settings_are_serialised():
    with DAG("d") as built:
        empty("a", retry_delay=5, retry_exponential_backoff=True, execution_timeout=timedelta(minutes=1))
        empty("b", on_success_callback=print, wait_for_downstream=True)
    a, b = serialize_dag(built).tasks
    assert (a.retry_delay, a.retry_backoff, a.execution_timeout, a.is_empty) == (5, 2, 60, True)
    assert (b.events, b.is_empty, b.depends_on_past) == (("success",), False, True)


def test_lengths_describe_the_expansion():
    with DAG("d") as built:
        a, b = step.override(task_id="a")(), step.override(task_id="b")()
        BashOperator.partial(task_id="m").expand(bash_command=a.map(str).zip(b, fillvalue=0), env=[{}, {}])
        task_group("g")(lambda x: step(x)).expand(x=a.concat(b))
    definition = serialize_dag(built)
    both = (OutputLength("a"), OutputLength("b"))
    assert definition.tasks[2].length == CombinedLength("product", (CombinedLength("max", both), FixedLength(2)))
    assert definition.groups[0].length == CombinedLength("sum", both)


def test_the_arguments_of_a_dag_function_become_params():
    @dag(tags=["x"])
    def nightly(region="eu", limit=Param(3, type="integer")):  # noqa: B008
        """The runbook."""
        step(region)

    definition = serialize_dag(nightly(region="us"))
    assert {name: one.value for name, one in definition.params.items()} == {"region": "us", "limit": 3}
    assert (definition.dag_id, definition.doc_md) == ("nightly", "The runbook.")


class TemplatesPool(BaseOperator):
    template_fields = ("pool",)


def circle():
    a = empty("a")
    a >> empty("b") >> empty("c") >> a


@pytest.mark.parametrize(
    ("options", "build", "message"),
    [
        ({}, circle, "a >> b >> c >> a"),
        ({}, lambda: [empty("a"), TaskGroup("a")], "already been added"),
        ({}, lambda: empty("a b"), "only letters"),
        ({}, lambda: empty("a", retry=3), "did you mean 'retries'"),
        ({}, lambda: EmptyOperator("a"), "keyword arguments only"),
        ({}, lambda: empty("a", trigger_rule="sometimes"), "use one of all_success"),
        ({}, lambda: empty("a", pool_slots=0), "whole number from 1"),
        ({}, lambda: empty("a", weight_rule="heavy"), "weight_rule"),
        ({}, lambda: empty("a", execution_timeout=5), "give a timedelta"),
        ({}, lambda: empty("a", executor=5), "cannot be stored"),
        ({}, lambda: empty("a") >> step, "call it"),
        ({}, lambda: empty("a") >> empty("b", dag=DAG("other")), "cannot depend"),
        ({}, lambda: step(1, 2), "1 positional"),
        ({}, lambda: task(lambda rows: rows, task_id="a")(), "missing a required argument: 'rows'"),
        ({}, lambda: list(step()), "cannot be iterated"),
        ({}, lambda: step.expand(x="abc"), "of type str"),
        ({}, lambda: step.expand(x=step()["key"]), "whole result"),
        ({}, lambda: step.partial(x=1).expand(x=[1]), "also expanded over"),
        ({}, lambda: step.override(trigger_rule="always").expand(x=step()), "other than always"),
        ({}, lambda: EmptyOperator.partial(task_id="a").expand(pool=["a"]), "cannot differ"),
        ({}, lambda: task_group("g")(lambda x: step.expand(x=[1])).expand(x=[1]), "Nested expansion"),
        ({}, lambda: task_group("g")(lambda: None).loop(), "task-group loops"),
        ({}, lambda: empty("s").as_setup() >> empty("w", trigger_rule="all_done"), "must be all_success"),
        ({}, lambda: TemplatesPool(task_id="a"), "Cannot template"),
        ({"fail_fast": True}, lambda: empty("a", trigger_rule="all_done"), "fail_fast"),
        ({"schedule": "@daily", "catchup": True}, list, "no start_date"),
        ({"schedule": "@continuous"}, list, "max_active_runs=1"),
        ({"schedule": "@daily", "params": {"a": Param(type="string")}}, list, "valid default"),
        ({"schedule": "@daily", "allowed_run_types": "manual"}, list, "needs 'scheduled'"),
        ({"params": {"a": Param(1, type="whole")}}, list, "JSON Schema"),
        ({"owner_links": {"a": "javascript:void(0)"}}, list, "mailto"),
    ],
)
def test_mistakes_are_named(options, build, message):
    with pytest.raises(Exception, match=message):
        with DAG("d", **options) as built:
            build()
        serialize_dag(built)


def test_a_long_chain_needs_no_recursion():
    with DAG("d") as built:
        value = None
        for _ in range(5000):
            value = step(value)
    assert serialize_dag(built).tasks[-1].upstream == ("step__4998",)
    assert len(built.get_task("step").get_flat_relatives()) == 4999


def test_every_process_serialises_a_file_alike():
    script = """
from tradewind import *
from tradewind.sdk.serialize import serialize_dag
odd = {"on_failure_callback": lambda context: 0, "email": {"a", "b", "c"}, "other": object()}
with DAG("d", default_args=odd, tags=set("abcdef"), params={"p": object()}) as d:
    EmptyOperator(task_id="first") >> [EmptyOperator(task_id=name) for name in "uvwxyz"] >> EmptyOperator(task_id="end")
print(serialize_dag(d))
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}) for n in "12"
    }
    assert len(outputs) == 1


def load(source, **ids):
    return load_dags("/dags/file.py", compile(f"from tradewind import *\n{source}", "/dags/file.py", "exec"), **ids)


def test_loading_finds_globals_and_blocks():
    dags = load("a = DAG('a')\nwith DAG('b'): pass\nwith DAG('c', auto_register=False): pass\nDAG('d')")
    assert {name: one.fileloc for name, one in dags.items()} == {"a": "/dags/file.py", "b": "/dags/file.py"}
    with pytest.raises(Exception, match="two DAGs with the id 'a'"):
        load("with DAG('a'): pass\nother = DAG('a')")


def test_a_file_that_reads_the_parsing_context_is_noted(monkeypatch):
    monkeypatch.setattr(link, "consulted", set())
    assert list(load("d = DAG(get_parsing_context().dag_id)", dag_id="asked")) == ["asked"]
    assert link.consulted
