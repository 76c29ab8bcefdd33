"""The `airflow` command as a task finds it. It opens no database: it can do what the task's link allows."""

import json
import sys
from datetime import datetime
from typing import Annotated, Any

import msgspec
import typer

from tradewind.cli.common.output import Format, show
from tradewind.model import requests as r
from tradewind.model.errors import Invalid, NotFound, TradewindError
from tradewind.model.runs import RunInfo
from tradewind.model.states import RunState
from tradewind.runtime import guest
from tradewind.sdk import link, timezone
from tradewind.sdk.configuration import conf
from tradewind.sdk.connections import Connection
from tradewind.sdk.exceptions import AirflowConfigException, AirflowException, VariableNotFound
from tradewind.sdk.variables import Variable
from tradewind.version import AIRFLOW_VERSION

AsJson = Annotated[bool, typer.Option("--json", "-j")]


def variables_get(
    key: str, as_json: AsJson = False, default: Annotated[str | None, typer.Option("--default", "-d")] = None
) -> None:
    print(Variable.get(key, deserialize_json=as_json) if default is None else Variable.get(key, default, as_json))


def variables_set(key: str, value: str, description: str | None = None, as_json: AsJson = False) -> None:
    Variable.set(key, value, description, serialize_json=as_json)
    print(f"Variable {key} created")


def variables_delete(key: str) -> None:
    Variable.delete(key)
    print(f"Variable {key} deleted")


def variables_list(output: Format = "table") -> None:
    show([{"key": key} for key in Variable.keys()], output)  # noqa: SIM118


def connections_get(conn_id: str, output: Format = "table") -> None:
    found = Connection.get(conn_id)
    fields = {"extra_dejson" if name == "extra" else name: value for name, value in found.to_dict().items()}
    show([fields | {"get_uri": found.get_uri()}], output)


def dags_trigger(
    dag_id: str,
    run_id: Annotated[str | None, typer.Option("--run-id", "-r")] = None,
    values: Annotated[str | None, typer.Option("--conf", "-c")] = None,
    date: Annotated[str | None, typer.Option("--logical-date", "-l", "--exec-date", "-e")] = None,
    keep_microseconds: Annotated[bool, typer.Option("--no-replace-microseconds")] = False,
    output: Format = "table",
) -> None:
    try:
        given = msgspec.json.decode(values or "{}", type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise Invalid(f"--conf must be a JSON object: {error}") from None
    moment = _moment(date) if date else None
    moment = moment.replace(microsecond=0) if moment and not keep_microseconds else moment
    run = link.ask(r.TriggerRun(dag_id, run_id, moment, conf=given))
    show([_row(run) | {"dag_run_id": run.run_id, "conf": run.conf}], output)


def dags_state(dag_id: str, run: str) -> None:
    found = _find_run(dag_id, run)
    print(f"{found.state}, {json.dumps(found.conf)}" if found.conf else found.state)


def dags_list_runs(
    dag_id: Annotated[str | None, typer.Argument()] = None,
    named: Annotated[str | None, typer.Option("--dag-id", "-d")] = None,
    state: RunState | None = None,
    output: Format = "table",
) -> None:
    if link.ask(r.GetDag(name := dag_id or named or "")) is None:
        raise NotFound(f"there is no DAG {name!r}")
    show([_row(run) for run in link.ask(r.FindRuns(name, states=(state,) if state else None))], output)


def tasks_state(dag_id: str, task_id: str, run: str, map_index: int = -1) -> None:
    found = link.ask(r.FindInstances(dag_id, (_find_run(dag_id, run).run_id,), task_ids=(task_id,)))
    if not (states := [one.state for one in found if one.map_index == map_index]):
        raise NotFound(f"that run has no task {task_id!r}" + (" without a --map-index" if found else ""))
    print(states[0])


def config_get_value(section: str, key: str) -> None:
    print(conf.get(section, key))


def version() -> None:
    print(AIRFLOW_VERSION)


def _moment(text: str) -> datetime:
    try:
        return timezone.plain_utc(timezone.parse(text, strict=True))
    except ValueError:
        raise Invalid(f"{text!r} is no date: write it as 2026-01-31 or 2026-01-31T06:00:00+01:00") from None


def _find_run(dag_id: str, name: str) -> RunInfo:
    found = link.ask(r.FindRuns(dag_id, (name,)))
    if not found and name[:4].isdigit():
        found = link.ask(r.FindRuns(dag_id, logical_dates=(_moment(name),)))
    if not found:
        raise NotFound(f"DAG {dag_id!r} has no run {name!r}")
    return found[0]


def _row(run: RunInfo) -> dict[str, Any]:
    dates = {name: getattr(run, name) for name in ("run_after", "logical_date", "start_date", "end_date")}
    row = {"dag_id": run.dag_id, "run_id": run.run_id, "state": run.state}
    return row | {name: date.isoformat() if date else "" for name, date in dates.items()}


COMMANDS: dict[str, Any] = {
    function.__name__.replace("_", " ", 1).replace("_", "-"): function
    for function in (
        variables_get, variables_set, variables_delete, variables_list, connections_get, dags_trigger, dags_state,
        dags_list_runs, tasks_state, config_get_value, version,
    )
}  # fmt: skip


def main(arguments: list[str]) -> None:
    if (name := " ".join(arguments[:2])) not in COMMANDS:
        sys.exit(
            f"Error: a task cannot run `airflow {name}`, since it has no access to the database. It can run: "
            f"{', '.join(COMMANDS)}. For anything else, call the REST API with a login of its own."
        )
    guest.arrive()
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(context_settings={"ignore_unknown_options": name == "variables set"})(COMMANDS[name])  # As in -1.
    try:
        app(arguments[2:], prog_name=f"airflow {name}")
    except (TradewindError, AirflowException, AirflowConfigException, VariableNotFound, json.JSONDecodeError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
