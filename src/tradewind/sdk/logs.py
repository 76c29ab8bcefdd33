"""The `log` attribute of operators, hooks, triggers and notifiers."""

import logging
from collections.abc import MutableMapping
from typing import Any

_LOGGING_KEYWORDS = frozenset({"exc_info", "stack_info", "stacklevel", "extra"})


class Logger(logging.LoggerAdapter[logging.Logger]):
    """Also takes `log.info("text", key=value)`, which code written for Airflow's structlog does."""

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if fields := [key for key in kwargs if key not in _LOGGING_KEYWORDS]:
            pairs = "".join(f" {key}={kwargs.pop(key)!r}" for key in fields)
            msg = f"{msg}{pairs.replace('%', '%%') if args else pairs}"
        kwargs["stacklevel"] = kwargs.get("stacklevel", 1) + 1
        super().log(level, msg, *args, **kwargs)

    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, MutableMapping[str, Any]]:
        return msg, kwargs

    def __getattr__(self, name: str) -> Any:
        if name == "logger":  # Not yet set while the adapter is being copied.
            raise AttributeError(name)
        return getattr(self.logger, name)


class LoggingMixin:
    _log: Any = None
    _logger_name: str | None = None
    _log_config_logger_name: str | None = None

    def __init__(self, context: object = None) -> None:
        super().__init__()

    @classmethod
    def logger(cls) -> Logger:
        return _logger(cls._log_config_logger_name, cls._logger_name, cls)

    @property
    def log(self) -> Logger:
        if self._log is None:
            self._log = _logger(self._log_config_logger_name, self._logger_name, type(self))
        return self._log  # type: ignore[no-any-return]

    @log.setter
    def log(self, logger: Any) -> None:
        self._log = logger


def _logger(parent: str | None, name: str | None, owner: type) -> Logger:
    name = f"{owner.__module__}.{owner.__name__}" if name is None else name
    return Logger(logging.getLogger(".".join(filter(None, (parent, name)))))
