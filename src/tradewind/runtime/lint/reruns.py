"""Rules about tasks that would do something else, or the same twice, when they run again."""

import ast
import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tradewind.runtime.lint.parse_time import CLOCK
from tradewind.runtime.lint.sources import Spot, ancestors, find_text, spot_of, text_of
from tradewind.runtime.lint.structure import is_check
from tradewind.runtime.lint.subject import Found, Subject, arguments_of
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.sensors import BaseSensorOperator
from tradewind.sdk.templates import leaves_in


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text.replace(" ", r"\s+"), re.IGNORECASE | re.DOTALL)


_NOT_SQL = (_pattern(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}"), _pattern(r"--[^\n]*|/\*.*?\*/|'[^']*'"))
_IS_SQL = _pattern(
    r"(?:^|;)[\s(]*(?:select .*\b(?:from|current_\w+)\b|with .*\bselect\b|insert (?:into|overwrite|ignore|or)\b|merge "
    r"into|update \S+ set\b|delete from|truncate |(?:create|drop) (?:\w+ ){0,4}(?:table|view)\b)"
)
_INCLUDE = re.compile(r"""\{%-?\s*include\s+['"]([^'"]+)['"]""")
_SQL_CLOCK = _pattern(
    r"(?<![\w.])(?:(current_date|curdate(?=\()|today(?=\())|current_(?:timestamp|datetime)|localtimestamp|sysdate"
    r"|(?:now|getdate|getutcdate|sysdatetime)(?=\())\b"
)
_CLAUSE = _pattern(r"\b(where|on|having|select|set|values|default|from|then)\b")
_INSERT = _pattern(r"\binsert into ([^\s(]+)")
_KEYED = _pattern(r"\bon conflict\b|\bon duplicate key\b|\bnot exists\b|\bnot in\s*\(\s*select\b|\bexcept\b")
_EMPTIES = _pattern(
    r"\b(?:delete from|truncate(?: table)?|drop table(?: if exists)?|create (?:or replace |temp\w* )+table) ([^\s(;]+)"
)
_CREATE = _pattern(r"\bcreate (?:external )?table (?!if not exists\b)([^\s(#][^\s(]*)")
_GUARD = _pattern(r"\bif (?:not exists\s*\(|object_id)")
_TEMPLATE_CLOCK = re.compile(
    r"\{\{[^}]*?(macros\.(?:datetime|pendulum)\.(?:now|utcnow|today))(?!\(\)\.timestamp)|[(`](date\b[^)`]*\+['\"]?%[YyF])"
)
# A moment that is only recorded or reported, or that times something.
_HARMLESS = re.compile(
    r"(?:^|[._])(?:print|log\w*|info|debug|warn\w*|error|exception|at|ts|time_?stamp|t0|began|started|start_?time"
    r"|end_?time|elapsed|duration|deadline|timeout|expir\w+)$",
    re.IGNORECASE,
)
_FROM_THE_RUN = "Use the run's own dates: `ds`, `data_interval_start` or `data_interval_end`."
_REPLACE = "Replace the run's own rows: overwrite its partition, MERGE on a key, or DELETE them first."


class _Sql(NamedTuple):
    text: str
    # With blanks for comments and strings, and letters for Jinja, so that offsets stay.
    code: str
    # Given a line's number, and then its text and the part that matched.
    place: Callable[..., Spot]

    def spot(self, match: re.Match[str]) -> Spot:
        number = self.text.count("\n", 0, match.start())
        line = self.text.split("\n")[number].strip()
        return self.place(number + 1, line, *(" ".join(match[0].split()[:n]) for n in (2, 1)))


def _sql(text: str, place: Callable[..., Spot]) -> Iterator[_Sql]:
    code = _NOT_SQL[0].sub(lambda found: (" " if found[0][1] != "{" else "x") * len(found[0]), text)
    if _IS_SQL.search(code := _NOT_SQL[1].sub(lambda found: " " * len(found[0]), code)):
        yield _Sql(text, code, place)


def _texts(subject: Subject, task: BaseOperator) -> Iterator[tuple[str, Callable[..., Spot]]]:
    """Those in its templated fields, and in the files that these name or include."""
    given = arguments_of(task)
    for field in task.template_fields:
        names: list[str] = []
        for text in (leaf for leaf in leaves_in([given.get(field)]) if isinstance(leaf, str)):
            names += [text] if text.endswith(tuple(task.template_ext)) else _INCLUDE.findall(text)
            yield text, lambda _, *texts, field=field: subject.locate(task, field, *texts)
        for name in names:
            with contextlib.suppress(Exception):  # The attempt will say what is wrong with it.
                environment: Any = task.get_template_env()
                text, path, _ = environment.loader.get_source(environment, name)
                names += [other for other in _INCLUDE.findall(text) if other not in names]
                yield text, lambda line, *_, path=path: Spot(path, line)


def _sql_in(subject: Subject, function: Any) -> list[_Sql]:
    def place(node: Any) -> Callable[..., Spot]:
        def found(_: int, *texts: str) -> Spot:
            return next(filter(None, (find_text(*spot_of(node), node.end_lineno, one) for one in texts)), spot_of(node))

        return found

    nodes = subject.sources.behind(function)
    return [sql for node in nodes if (text := text_of(node)) for sql in _sql(text, place(node))]


def _clocks_in(subject: Subject, function: Any) -> list[Any]:
    def names_around(call: Any) -> Iterator[str]:
        for node in ancestors(call):
            match node:
                case ast.Call(func) if call not in ast.walk(func):
                    yield subject.sources.dotted(func)
                case ast.Attribute(value, "isoformat" | "timestamp" | "time") | ast.BinOp(value, ast.Add()) if (
                    value is call
                ):
                    yield "at" * ast.unparse(vars(call)["func"]).endswith("now")  # This very moment, or one to come.
                case ast.keyword(str(name)):
                    yield name
                case ast.Dict(keys, values):
                    yield from (text_of(key) or "" for key, v in zip(keys, values, strict=True) if call in ast.walk(v))
                case ast.BinOp(left, ast.Sub(), right) if left is call and "delta" not in ast.unparse(right).lower():
                    yield "elapsed" * (not isinstance(right, ast.Call) and _is_moment(subject, right))
                case ast.Assign([ast.Subscript(_, key)]):
                    yield text_of(key) or ""
                case ast.Assign([target]) | ast.AnnAssign(target):
                    yield ast.unparse(target)
                    yield "elapsed" * _is_only_subtracted(subject, target)
                case ast.While():
                    yield "deadline"
            if isinstance(node, ast.stmt):
                return

    clocks = subject.sources.calls_behind(function, CLOCK)
    return [call for call in clocks if not any(map(_HARMLESS.search, names_around(call)))]


def _is_moment(subject: Subject, node: Any) -> bool:
    return not any("delta" in subject.sources.dotted(one).lower() for one in subject.sources.behind(node))


def _is_only_subtracted(subject: Subject, target: Any) -> bool:
    """As is the start of a stopwatch."""
    names = (node for node in ast.walk(target.scope) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    users = [(name, vars(name)["parent"]) for name in names if name.id == getattr(target, "id", None)]
    return bool(users) and all(
        isinstance(getattr(user, "op", None), ast.Sub) and getattr(user, "right", None) is name for name, user in users
    )


def _appends_in(subject: Subject, function: Any) -> list[Any]:
    def appends(node: Any) -> bool:
        match node:
            case ast.Constant("WRITE_APPEND") | ast.Attribute(_, "WRITE_APPEND"):
                return True
            case ast.keyword("if_exists" | "mode", ast.Constant("append" | "a" | "ab" | "a+")):
                return True
            case ast.Call(ast.Name("open"), [_, ast.Constant("a" | "ab" | "a+"), *_]):
                return True
            case ast.Call(ast.Attribute(_, "mode" | "open"), [ast.Constant("append" | "a" | "ab" | "a+"), *_]):
                return True
            case ast.Call(ast.Attribute(_, "insert_rows"), _, keywords):
                return not any(keyword.arg == "replace" for keyword in keywords)
        return False

    return list(filter(appends, subject.sources.behind(function)))


def _is_a_date(sql: _Sql, match: re.Match[str]) -> bool:
    """A timestamp that is merely stored, as the time of loading, decides nothing."""
    clause = ["", *_CLAUSE.findall(sql.code, 0, match.start())][-1].lower()
    before, after = sql.code[: match.start()].rstrip().lower(), sql.code[match.end() :].lstrip("() ").lower()
    is_worked_on = before.endswith(("date(", "_sub(")) or after.startswith(("-", "::date", "as date"))
    is_unused = clause == "default" or after.startswith("is ")
    return not is_unused and bool(match[1] or clause in ("where", "on", "having") or is_worked_on)


def _table(sql: _Sql, match: re.Match[str]) -> str:
    return re.sub(r"[`\"\[\]\s]", "", sql.text[match.start(1) : match.end(1)]).lower()


def _clocks(subject: Subject, task: BaseOperator, texts: list[Any], sqls: list[_Sql]) -> Iterator[Found]:
    for call in (call for function in subject.code_of(task) for call in subject.memo(_clocks_in, subject, function)):
        said = f"{ast.unparse(call.func)}() gives a rerun or a backfill another date"
        yield Found("wall-clock", spot_of(call), said, _FROM_THE_RUN, [task])
    for text, place in texts:
        for match in _TEMPLATE_CLOCK.finditer(text):
            spot = place(text.count("\n", 0, match.start()) + 1, match[1] or match[2])
            said = f"{match[1] or 'The date command'} gives a rerun or a backfill another date"
            yield Found("wall-clock", spot, said, _FROM_THE_RUN, [task])
    for sql in sqls:
        for match in (match for match in _SQL_CLOCK.finditer(sql.code) if _is_a_date(sql, match)):
            said = f"{match[0].upper()} gives a rerun or a backfill another date"
            fix = "Use '{{ ds }}', or the run's data_interval_start and data_interval_end."
            yield Found("sql-clock", sql.spot(match), said, fix, [task])


def _writes(subject: Subject, task: BaseOperator, sqls: list[_Sql]) -> Iterator[Found]:
    emptied = {_table(sql, match) for sql in sqls for match in _EMPTIES.finditer(sql.code)}
    spots = []
    for sql in sqls:
        for match in _INSERT.finditer(sql.code):
            if _table(sql, match) not in emptied and not _KEYED.search(sql.code[match.end() :].partition(";")[0]):
                spots.append(sql.spot(match))
        for match in _CREATE.finditer(sql.code):
            if _table(sql, match) not in emptied and not _GUARD.search(sql.code):
                said = "If this runs again, CREATE TABLE fails on the table that it has made"
                fix = "Write CREATE TABLE IF NOT EXISTS, or CREATE OR REPLACE TABLE."
                yield Found("bare-create-table", sql.spot(match), said, fix, [task])
    if not emptied:
        spots += [spot_of(node) for code in subject.code_of(task) for node in subject.memo(_appends_in, subject, code)]
        for name in {*task.template_fields, "write_disposition"}:
            if any(leaf == "WRITE_APPEND" for leaf in leaves_in([arguments_of(task).get(name)]) if type(leaf) is str):
                spots.append(subject.locate(task, name, "WRITE_APPEND"))
    said = "If this runs again, it appends the same rows again"
    yield from (Found("appending-write", spot, said, _REPLACE, [task]) for spot in spots)


def unsafe_reruns(subject: Subject) -> Iterator[Found]:
    for task in subject.tasks:
        texts = list(_texts(subject, task))
        sqls = [sql for text, place in texts for sql in _sql(text, place)]
        sqls += [sql for function in subject.code_of(task) for sql in subject.memo(_sql_in, subject, function)]
        # Waiting, and checking that data is fresh, are rightly about the present.
        if not (issubclass(task.operator_class, BaseSensorOperator) or is_check(task)):
            yield from _clocks(subject, task, texts, sqls)
        for found in _writes(subject, task, sqls):
            if task.retries or subject.options(found.rule).without_retries:
                yield found


CHECKS = (unsafe_reruns,)
