"""The rules of `tradewind lint`, their settings, and what they find."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

Level = Literal["error", "warning", "note", "off"]
Seconds = Annotated[float, Meta(ge=0)]


class Rule(NamedTuple):
    level: Level
    summary: str
    # The fields of `Options` that it reads.
    options: tuple[str, ...] = ()


RULES = {
    "import-error": Rule("error", "The file does not load, so its DAGs cannot be linted"),
    "moving-start-date": Rule("error", "start_date depends on when the file is executed"),
    "unknown-default-arg": Rule("error", "A key of default_args is mistyped or misplaced, and has no effect"),
    "skipped-join": Rule("error", "A task after a branch is skipped whichever way the branch goes"),
    "parse-time-network": Rule("warning", "The file uses the network or runs a program whenever it is executed"),
    "parse-time-variable": Rule("warning", "The file reads a Variable or Connection whenever it is executed"),
    "slow-import": Rule("note", "A slow library is imported at the top, though only tasks use it", ("max_seconds",)),
    "wall-clock": Rule("warning", "A task takes its date from the clock, and not from its run"),
    "sql-clock": Rule("warning", "SQL takes its date from the clock, and not from its run"),
    "appending-write": Rule("warning", "A retry would append the same rows again", ("without_retries",)),
    "bare-create-table": Rule("warning", "A retry would fail on the table that it has created", ("without_retries",)),
    "poking-sensor": Rule("warning", "A sensor may keep a worker slot for a long wait", ("max_seconds",)),
    "outlet-before-checks": Rule("warning", "An asset is announced before its data has been checked"),
    "controller-dag": Rule("warning", "A DAG decides at run time which other DAGs to start"),
    "missing-owner": Rule("note", "Tasks have no owner"),
    "missing-timeout": Rule("note", "Tasks may run for ever"),
    "unknown-suppression": Rule("warning", "A comment suppresses a rule that does not exist"),
}


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One rule's settings. None is the rule's default."""

    level: Level | None = None
    # Globs of files below the DAGs folder, and of DAG ids, that the rule leaves alone.
    exclude: tuple[str, ...] = ()
    exclude_dags: tuple[str, ...] = ()
    max_seconds: Seconds | None = None
    without_retries: bool = False


class Violation(Struct, frozen=True, kw_only=True):
    """Its words name no DAG or task, so that one line of a factory is one finding however many DAGs it builds."""

    rule: str
    level: Level = "warning"
    file: str
    line: int
    message: str
    fix: str
    # By DAG id, the tasks concerned: none, if it is about the DAG or its file.
    dags: dict[str, list[str]] = {}
    is_suppressed: bool = False
