from tests.support.simulation import dag, task
from tradewind.model.dag import GroupDef, OutputLength
from tradewind.model.runs import Succeeded
from tradewind.operations import instances
from tradewind.operations.instances import Selection


def test_a_new_item_goes_through_the_tasks_of_its_group_that_had_finished(sim):
    group = GroupDef(group_id="g", length=OutputLength("items"))
    first, second = task("a", "items", group_id="g"), task("b", "a", "items", group_id="g")
    sim.add(dag("d", task("items"), first, second, groups=(group,)))
    sim.trigger("d")
    sim.finish("items", Succeeded(result_length=1))
    sim.finish_all()
    sim.do(instances.clear, Selection("d", "r", tasks=[("items", None), ("b", None)]))
    sim.finish("items", Succeeded(result_length=2))
    assert sim.running().keys() == {"b[0]", "a[1]"}
    sim.finish_all()
    assert sim.states() == dict.fromkeys(["items", "a[0]", "a[1]", "b[0]", "b[1]"], "success")
