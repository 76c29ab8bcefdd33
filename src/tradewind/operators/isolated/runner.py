"""The part of a generated script that calls the function. It must run on Python 3.8, with no package installed."""


def _tradewind_run(function: "object", library_name: str, takes_arguments: bool, wants_airflow: bool) -> None:
    import contextlib
    import datetime
    import importlib
    import os
    import pickle
    import sys
    import typing

    given, result_file, strings_file, error_file = sys.argv[1:5]
    library = importlib.import_module(library_name)
    if os.path.exists(strings_file):
        with open(strings_file, encoding="utf-8") as strings:
            globals()["virtualenv_string_args"] = strings.read().splitlines()
    sys.path += sys.argv[6:]
    if wants_airflow and len(sys.argv) > 5:
        with contextlib.suppress(ImportError):
            importlib.import_module("tradewind.runtime.guest").join(int(sys.argv[5]))

    class Unpickler(getattr(library, "Unpickler", pickle.Unpickler)):  # type: ignore[misc]
        def persistent_load(self, moment: "tuple[str, str | None]") -> object:
            plain = datetime.datetime.fromisoformat(moment[0])
            try:
                pendulum = importlib.import_module("pendulum")
            except ImportError:
                return plain
            return pendulum.instance(plain).in_timezone(moment[1]) if moment[1] else pendulum.instance(plain, tz=None)

    call: dict[str, typing.Any] = {"args": [], "kwargs": {}}
    if takes_arguments:
        with open(given, "rb") as arguments:
            call = Unpickler(arguments).load()
    try:
        result = typing.cast("typing.Any", function)(*call["args"], **call["kwargs"])
        if hasattr(result, "__await__"):
            result = importlib.import_module("asyncio").run(result)
        with open(result_file, "wb") as output:
            if result is not None:
                library.dump(result, output, protocol=4)
    except Exception as error:
        with open(error_file, "w", encoding="utf-8", errors="backslashreplace") as report:
            report.write(f"{type(error).__name__}: {error}")
        raise
