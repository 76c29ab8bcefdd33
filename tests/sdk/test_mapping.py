"""What each instance of a mapped task gets, and what it fetches to get it."""

import pytest

from tests.sdk.fake_link import FakeLink
from tradewind import DAG, BashOperator, get_current_context, task, task_group
from tradewind.model import requests as r
from tradewind.sdk.xcom import LazyXComSequence


@pytest.fixture
def link():
    with FakeLink() as fake:
        yield fake


@task
def source(value):
    return value


@task
def show(a, b="-"):
    return f"{a}{b}"


@pytest.mark.parametrize(
    ("expand", "expected"),
    [
        (lambda: show.expand(a=source(["x", "y"]), b=source([1, 2, 3])), ["x1", "x2", "x3", "y1", "y2", "y3"]),
        (lambda: show.expand(a={"k": 1}), ["('k', 1)-"]),
        (lambda: show.expand(a=source({"k": 1}).map(lambda pair: pair[0])), ["k-"]),
        (lambda: show.expand(a=source((1, (2,)))), ["1-", "(2,)-"]),
        (lambda: show.expand(a=source([None])), ["None-"]),
        (lambda: show.expand(a=[source(1), [source(2)]]), ["1-", "[2]-"]),
        (lambda: show.expand(a=source([1, 2]).zip(source([3]), fillvalue=0)), ["(1, 3)-", "(2, 0)-"]),
        (lambda: show.expand(a=source([1]).concat(source([]), source([2]).map(str))), ["1-", "2-"]),
        (lambda: show.expand(a=source.expand(value=[1, None, 3])), ["1-", "3-"]),
        (lambda: show.partial(b=source("!")).expand_kwargs(source([{"a": 1}])), ["1!"]),
        (lambda: show.partial(b=0).expand_kwargs([{"a": 1, "b": 2}], strict=False), ["12"]),
        (lambda: show.expand(a=["{{ ds }}"], b=source(["{{ '{{ ds }}' }}"])), ["2024-03-05{{ ds }}"]),
        (lambda: show(source([1, 2]).zip(source([3, 4]).map(str))), "[(1, '3'), (2, '4')]-"),
    ],
)
def test_instances_get_their_arguments(link, expand, expected):
    with DAG("d") as dag:
        expand()
    assert link.run(dag)["show"] == expected


def test_an_instance_fetches_only_its_own_item(link):
    with DAG("d") as dag:
        show.expand(a=source([1, 2]))
    link.run(dag)
    assert [request.position for request in link.sent(r.GetXComItem)] == [0, 1]
    assert not link.sent(r.GetXCom)


@pytest.mark.parametrize(
    ("value", "error"), [(None, "must return and push"), ("ab", "not a str"), ([0] * 1025, "1024")]
)
def test_a_producer_fails_if_its_result_cannot_be_mapped_over(link, value, error):
    with DAG("d") as dag:
        show.expand(a=source(value))
    assert error in link.run(dag)["source"].error


def test_bad_rows_fail_their_own_instance(link):
    with DAG("d") as dag:
        show.partial(b=1).expand_kwargs(source([{"a": 1}, 5, {"a": 1, "b": 2}]))
    good, no_dict, overlapping = link.run(dag)["show"]
    assert good == "11"
    assert "list of dicts" in no_dict.error
    assert "also expanded over" in overlapping.error


def test_each_index_of_a_group_sees_its_own_values(link):
    @task_group
    def lane(n, mark="!"):
        return show(f"{source(n)}", mark)

    with DAG("d") as dag:
        task(lambda values: list(values), task_id="gather")(lane.expand_kwargs([{"n": 1}, {"n": 2, "mark": "?"}]))
    assert link.run(dag)["gather"] == ["1!", "2?"]


def test_classic_operators_take_defaults_and_later_changes(link):
    with DAG("d", default_args={"env": {"WHO": "dag"}, "retries": 2}) as dag:
        mapped = BashOperator.partial(task_id="t").expand(
            bash_command=["echo $WHO {{ task.retries }} {{ task.owner }}"]
        )
    mapped.owner = "policy"
    assert link.run(dag) == {"t": ["dag 2 policy"]}


def test_the_label_is_rendered_last_even_after_a_failure(link):
    @task(map_index_template="{{ town }}")
    def visit(name):
        get_current_context()["town"] = name.title()
        assert name == "oslo"

    with DAG("d") as dag:
        visit.expand(name=["oslo", "lima"])
    link.run(dag)
    assert [finish.rendered_map_index for finish in link.sent(r.Finish)] == ["Oslo", "Lima"]


def test_a_reducer_reads_in_pages(link):
    link.xcoms = {("t", index, "k"): str(index) for index in range(2500)}
    values, expected = LazyXComSequence(r.XComKey("d", "run", "t", "k")), list(range(2500))
    assert next(iter(values)) == 0
    assert len(link.requests) == 1
    assert (values[:], values[-1], values[9:2:-3], sum(values)) == (expected, 2499, [9, 6, 3], sum(expected))
    assert len(link.requests) < 20
    for index in (2500, -2501):
        with pytest.raises(IndexError):
            values[index]
