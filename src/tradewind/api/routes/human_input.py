"""Questions that tasks ask of people."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tradewind.api import inputs
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Conflict, NotFound
from tradewind.operations import instances as operations
from tradewind.queries import instances, questions
from tradewind.queries.filters import Int32
from tradewind.queries.listing import Search
from tradewind.queries.questions import QUESTIONS, HumanInput, Person

router = Router("/api/v2/dags/{dag_id}/dagRuns/{dag_run_id}")
_ONE = "/taskInstances/{task_id}/{map_index}/hitlDetails"


class HumanAnswer(inputs.Body):
    chosen_options: Annotated[list[str], Meta(min_length=1)]
    params_input: dict[str, Any] = {}
    request_created_at: inputs.AwareMoment | None = None


class Answered(Struct):
    responded_by: Person | None
    responded_at: datetime | None
    chosen_options: list[str]
    params_input: dict[str, Any]


class HumanInputs(Struct):
    hitl_details: list[HumanInput]
    total_entries: int


@router.route("GET", "/hitlDetails", lists=QUESTIONS)
def get_hitl_details(call: Call, dag_id: str, dag_run_id: str, search: Search) -> HumanInputs:
    with call.store.read() as db:
        return HumanInputs(*QUESTIONS.page(db, search.within(dag_id=dag_id, dag_run_id=dag_run_id))[:2])


@router.route("GET", _ONE)
@inputs.by_region
def get_hitl_detail(call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32) -> HumanInput:
    with call.store.read() as db:
        return questions.get(db, dag_id, dag_run_id, task_id, map_index)


@router.route("GET", _ONE + "/tries/{try_number}")
@inputs.by_region
def get_hitl_detail_try_detail(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32, try_number: Int32
) -> HumanInput:
    """Only an instance's latest question is kept."""
    with call.store.read() as db:
        question = questions.get(db, dag_id, dag_run_id, task_id, map_index)
        tries = instances.tries(db, instances.locate(db, dag_id, dag_run_id, task_id, map_index))
    asker = next((each for each in tries if not each.end_date or each.end_date >= question.created_at), None)
    if asker is None or asker.try_number != try_number:
        raise NotFound(f"no question of try {try_number} is kept: leave out /tries to get the latest")
    question.task_instance = msgspec.structs.replace(question.task_instance, **msgspec.structs.asdict(asker))
    return question


@router.route("PATCH", _ONE)
@inputs.by_region
def update_hitl_detail(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32, body: HumanAnswer
) -> Answered:
    instance = (dag_id, dag_run_id, task_id, map_index)
    with call.store.write() as db:
        if body.request_created_at not in (None, questions.get(db, *instance).created_at):
            raise Conflict("the task has asked anew since that question was read: read it again, then answer")
        operations.answer(db, call.by, *instance, body.chosen_options, body.params_input)
        answered = questions.get(db, *instance)
    return Answered(answered.responded_by_user, answered.responded_at, body.chosen_options, body.params_input)
