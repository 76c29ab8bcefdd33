import json
import re
import subprocess
import sys
from typing import Annotated

from jsonschema import Draft202012Validator
from msgspec import Struct, UnsetType, defstruct
from starlette.responses import Response

from tradewind.api.app import all_routes
from tradewind.api.openapi import document
from tradewind.api.routing import Router


def test_the_command_prints_every_route_without_a_home(tmp_path):
    command, home = [sys.executable, "-m", "tradewind.api.openapi"], tmp_path / "home"
    text = subprocess.check_output(command, env={"TRADEWIND_HOME": str(home)}, text=True)
    printed = json.loads(text)
    ids = [operation["operationId"] for path in printed["paths"].values() for operation in path.values()]
    assert len(set(ids)) == len(all_routes())
    assert set(re.findall(r'"#/components/schemas/(.*?)"', text)) == printed["components"]["schemas"].keys()
    for schema in printed["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)
    assert not home.exists()


def test_a_new_route_is_described_and_renames_nothing():
    class Sent(Struct):
        size: int = 1

    namesake = defstruct("Run", [("rare", int | UnsetType), ("note", str | None, None)], module="grid")
    router = Router("/ui")

    @router.route("POST", "/grid/{dag_id}", status=201)
    def get_dags(call, dag_id: str, body: Sent, depth: int = 2) -> namesake | Annotated[Response, "text/csv"]:
        """Draws."""

    before, after = document(all_routes()), document(router.routes + all_routes())
    operation, schemas = after["paths"].pop("/ui/grid/{dag_id}")["post"], after["components"]["schemas"]
    assert schemas["Run"] == before["components"]["schemas"]["Run"]
    assert after["paths"]["/api/v2/dags"] == before["paths"]["/api/v2/dags"]
    assert (operation["operationId"], operation["description"]) == ("ui_get_dags", "Draws.")
    assert operation["parameters"][1]["schema"] == {"type": "integer", "default": 2}
    assert operation["responses"]["201"]["content"] == {
        "application/json": {"schema": {"$ref": "#/components/schemas/GridRun"}},
        "text/csv": {"schema": {}},
    }
    assert (schemas["GridRun"]["required"], schemas["Sent"]["required"]) == (["note"], [])
