"""Works out the addresses of a task's extra links when its attempt ends."""

from msgspec.structs import replace

from tradewind.model.requests import PushXCom, XComKey
from tradewind.model.runs import Outcome, Succeeded
from tradewind.runtime.callbacks import contained
from tradewind.sdk import link, serde, xcom
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.links import BaseOperatorLink


def store_links(ti: TaskInstance, links: dict[str, BaseOperatorLink], outcome: Outcome) -> Outcome:
    """They bypass any XCom backend, since the API reads them."""
    results = outcome.xcoms if isinstance(outcome, Succeeded) else {}
    addresses: dict[str, str] = {}
    # A link is often made from what the task returned, which is only stored together with the outcome.
    xcom.unsent = {(XComKey(ti.dag_id, ti.run_id, ti.task_id, key), ti.map_index): results[key] for key in results}
    try:
        for key, extra_link in links.items():
            with contained(f"The link {extra_link.name!r}"):
                addresses[key] = serde.encode(extra_link.get_link(ti.task, ti_key=ti.key))
                if not isinstance(outcome, Succeeded):
                    link.ask(PushXCom(key, addresses[key]))
    finally:
        xcom.unsent = {}
    return replace(outcome, xcoms=results | addresses) if isinstance(outcome, Succeeded) else outcome
