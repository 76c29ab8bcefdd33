"""What a callable takes. Plain functions are read from their code, which is far cheaper than `inspect.signature`."""

import inspect
from collections.abc import Callable, Collection, Container
from types import FunctionType
from typing import Any, NamedTuple


class Parameters(NamedTuple):
    positional: tuple[str, ...]
    # Those that can be given by name.
    named: tuple[str, ...]
    required: tuple[str, ...]
    takes_args: bool
    takes_kwargs: bool

    def check_call(self, name: str, count: int, keywords: Collection[str], supplied: Container[str] | None) -> None:
        """Raise what a call would. `supplied` names what will be filled in later; None stands for anything."""
        if count > len(self.positional) and not self.takes_args:
            raise TypeError(f"{name}() takes {len(self.positional)} positional arguments, but {count} were given")
        filled = self.positional[:count]
        for keyword in keywords:
            if keyword in filled and keyword in self.named:
                raise TypeError(f"{name}() got multiple values for argument {keyword!r}")
            if keyword not in self.named and not self.takes_kwargs:
                raise TypeError(f"{name}() got an unexpected keyword argument {keyword!r}")
        if supplied is not None:
            for needed in self.required:
                if needed not in filled and needed not in keywords and needed not in supplied:
                    raise TypeError(f"{name}() is missing a required argument: {needed!r}")


def parameters_of(function: Callable[..., Any]) -> Parameters:
    if type(function) is not FunctionType or "__wrapped__" in function.__dict__ or "__signature__" in function.__dict__:
        return _inspected(function)
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    keyword_only = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    required = positional[: len(positional) - len(function.__defaults__ or ())]
    if keyword_only:
        required += tuple(name for name in keyword_only if name not in (function.__kwdefaults__ or ()))
    return Parameters(
        positional,
        positional[code.co_posonlyargcount :] + keyword_only,
        required,
        bool(code.co_flags & inspect.CO_VARARGS),
        bool(code.co_flags & inspect.CO_VARKEYWORDS),
    )


def _inspected(function: Callable[..., Any]) -> Parameters:
    try:
        every = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions do not say.
        return Parameters((), (), (), takes_args=True, takes_kwargs=False)
    plain = [one for one in every if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    return Parameters(
        tuple(one.name for one in plain if one.kind != one.KEYWORD_ONLY),
        tuple(one.name for one in plain if one.kind != one.POSITIONAL_ONLY),
        tuple(one.name for one in plain if one.default is one.empty),
        any(one.kind == one.VAR_POSITIONAL for one in every),
        any(one.kind == one.VAR_KEYWORD for one in every),
    )
