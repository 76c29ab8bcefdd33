"""Params: a DAG's or task's settings, which a run's conf may override within a JSON Schema."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from tradewind.sdk.exceptions import ParamValidationError
from tradewind.sdk.templates import Resolvable
from tradewind.sdk.unset import NOTSET

if TYPE_CHECKING:
    from tradewind.sdk.context import Context
    from tradewind.sdk.dag import DAG


class Param:
    """A default value and a schema, given as `schema=` or as keywords: `Param(5, type="integer", minimum=1)`."""

    def __init__(
        self, default: Any = NOTSET, description: str | None = None, source: str | None = None, **kwargs: Any
    ) -> None:
        self.value = default
        self.description = description
        self.source = source
        self.schema: dict[str, Any] = kwargs.get("schema", kwargs)

    @property
    def has_value(self) -> bool:
        return self.value is not NOTSET and self.value is not None

    def resolve(self, value: Any = NOTSET, suppress_exception: bool = False) -> Any:
        """Check the value, or else the default, against the schema; keep it and return it."""
        value = self.value if value is NOTSET else value
        if problem := self.problem_with(value):
            if suppress_exception:
                return None
            raise ParamValidationError(problem)
        self.value = value
        return value

    def problem_with(self, value: Any) -> str | None:
        if value is NOTSET:
            return "it has no default and no value was given"
        if not self.schema:
            return None
        import jsonschema

        try:
            jsonschema.validate(value, self.schema, format_checker=jsonschema.FormatChecker())
        except jsonschema.ValidationError as error:
            return error.message
        return None

    def dump(self) -> dict[str, Any]:
        value = None if self.value is NOTSET else self.value
        return {"value": value, "description": self.description, "schema": self.schema, "source": self.source}

    def __repr__(self) -> str:
        return f"Param({self.value!r})"


class ParamsDict(MutableMapping[str, Any]):
    """Holds Params and gives out their values. A plain value that is set must fit the schema of the Param there."""

    def __init__(self, dict_obj: Mapping[str, Any] | None = None, suppress_exception: bool = False) -> None:
        self.params: dict[str, Param] = {}
        self.suppress_exception = suppress_exception
        if dict_obj:
            self.update(dict_obj)

    def __getitem__(self, key: str) -> Any:
        return self._checked(key, self.params[key])

    def __setitem__(self, key: str, value: Any) -> None:
        if isinstance(value, Param):
            self.params[key] = value
        elif key in self.params:
            param = copy.copy(self.params[key])  # The DAG and its tasks share Params.
            param.value = value
            self._checked(key, param)
            self.params[key] = param
        else:
            self.params[key] = Param(value)

    def _checked(self, key: str, param: Param) -> Any:
        if not (problem := param.problem_with(param.value)):
            return param.value
        if self.suppress_exception:
            return None
        raise ParamValidationError(f"Invalid input for param {key}: {problem}")

    def __delitem__(self, key: str) -> None:
        del self.params[key]

    def __contains__(self, key: object) -> bool:
        return key in self.params

    def __iter__(self) -> Iterator[str]:
        return iter(self.params)

    def __len__(self) -> int:
        return len(self.params)

    def __eq__(self, other: object) -> bool:
        return self.dump() == (other.dump() if isinstance(other, ParamsDict) else other)

    def __repr__(self) -> str:
        return repr(self.dump())

    def __copy__(self) -> ParamsDict:
        return ParamsDict(self, self.suppress_exception)

    def update(self, other: Any = (), /, **kwargs: Any) -> None:
        super().update(other.params if isinstance(other, ParamsDict) else other, **kwargs)

    def get_param(self, key: str) -> Param:
        return self.params[key]

    def dump(self) -> dict[str, Any]:
        return {key: None if param.problem_with(param.value) else param.value for key, param in self.params.items()}

    def validate(self) -> dict[str, Any]:
        return {key: self[key] for key in self.params}


def merged_params(of_dag: ParamsDict, of_task: ParamsDict | None, conf: Mapping[str, Any]) -> dict[str, Any]:
    """What a task sees as `params`. The DAG's own were checked against the conf when the run was made."""
    values: dict[str, Any] = {}
    for key, param in (of_dag.params if of_task is None else of_dag.params | of_task.params).items():
        value = conf.get(key, param.value)
        if (value is NOTSET or param is not of_dag.params.get(key)) and (problem := param.problem_with(value)):
            raise ParamValidationError(f"Invalid input for param {key}: {problem}")
        values[key] = copy.deepcopy(value) if isinstance(value, dict | list) and key not in conf else value
    values.update(conf)
    return values


class DagParam(Resolvable):
    """Stands for one of the run's params, as the arguments of an `@dag` function do."""

    def __init__(self, current_dag: DAG, name: str, default: Any = NOTSET) -> None:
        if default is not NOTSET:
            current_dag.params[name] = default
        self.name = name

    def resolve(self, context: Context) -> Any:
        try:
            return context["params"][self.name]
        except KeyError:
            raise ParamValidationError(f"Param {self.name} has no default: give it in the run's conf") from None

    def __str__(self) -> str:
        return f"{{{{ params[{self.name!r}] }}}}"

    __repr__ = __str__
