"""Parts of Airflow's server. Providers extend them with executors, log handlers, bundles and commands, often in modules
that tasks import too. So they can be imported and subclassed, and making one says what Tradewind has in its place.
"""

import functools
from abc import ABCMeta
from typing import Any, NoReturn

from tradewind.sdk.exceptions import AirflowFailException

_IN_ITS_PLACE = {
    "Tradewind places tasks with its own executors": (
        "BaseExecutor CallbackKey CallbackState ConnectionTestKey ConnectionTestState ExecuteCallback ExecuteTask "
        "ExecutorConf ExecutorLoader TaskInstanceUuid TestConnection WorkloadType create_scheduler_operator "
        "remove_escape_codes"
    ),
    "Tradewind stores the logs of tasks itself": "FileTaskHandler ctx_indiv_trigger",
    "Tradewind reads DAGs from [core] dags_folder": "BaseDagBundle get_bagged_dag",
    "Tradewind has its own users and roles": "AssetAliasDetails AssetDetails BaseAuthManager BaseModel BaseUser",
    "Tradewind keeps state and assets in its database, which the REST API shows": (
        "AssetScope BaseStoreBackend TaskScope expand_alias_to_assets"
    ),
}


class _Part(ABCMeta):
    _reason: str

    def __getattr__(cls, name: str) -> str:
        if not name.isupper():
            raise AttributeError(name)
        return name  # A member of an enumeration.

    def __getitem__(cls, parameters: object) -> type:
        return cls

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise AirflowFailException(f"{cls.__name__} works only in Airflow's server. {cls._reason}")


@functools.cache
def __getattr__(name: str) -> type:
    for reason, names in _IN_ITS_PLACE.items():
        if name in names.split():
            return _Part(name, (), {"_reason": reason})
    raise AttributeError(name)


class Declaration:
    """A command or an argument that a provider declares for Airflow's command line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(kwargs)


AUTH_MANAGER_FASTAPI_APP_PREFIX = "/auth"
# The Kubernetes provider names a pod's date label after this.
ARG = Declaration()


def unchanged(function: Any = None, **options: Any) -> Any:
    """For the decorators of commands, with or without options."""
    return unchanged if function is None else function
