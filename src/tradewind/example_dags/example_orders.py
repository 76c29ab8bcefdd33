"""Tasks that pass values to each other, one instance per region, and a Param to try in the run's conf."""

from collections.abc import Sequence

from tradewind import DAG, Param, get_current_context, task

ORDERS = {"north": [120, 80, 45], "south": [300], "west": [15, 60]}

with DAG("example_orders", params={"minimum": Param(0, type="integer", minimum=0)}, tags=["example"], doc_md=__doc__):

    @task
    def regions() -> list[str]:
        return list(ORDERS)

    @task(retries=2, map_index_template="{{ task.op_kwargs.region }}")
    def revenue(region: str) -> int:
        minimum = get_current_context()["params"]["minimum"]
        return sum(amount for amount in ORDERS[region] if amount >= minimum)

    @task
    def report(amounts: Sequence[int]) -> None:
        print(f"{len(amounts)} regions took {sum(amounts)} in all")

    report(revenue.expand(region=regions()))
