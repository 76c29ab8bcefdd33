"""What all tables are made of."""

from typing import Any

from sqlalchemy import (
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    MetaData,
)

from tradewind.store.columns import Id

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)


def required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=name == "id")


def owner(name: str, target: str, kind: Any = Id, *, primary: bool = False) -> Column[Any]:
    """A reference to the row whose deletion takes this one along."""
    return Column(name, kind, ForeignKey(target, ondelete="CASCADE"), nullable=False, primary_key=primary)


def of_instance() -> list[Any]:
    names = ["dag_run_id", "serial"]
    return [
        key("dag_run_id", Id),
        key("serial", Integer),
        ForeignKeyConstraint(names, [f"task_instance.{name}" for name in names], ondelete="CASCADE"),
    ]
