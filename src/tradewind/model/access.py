"""Roles, and what a DAG's `access_control` grants them."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from tradewind.model.errors import Invalid

Action = Literal["read", "edit", "delete"]
Role = Literal["Viewer", "User", "Op", "Admin"]
# By the name of a role.
Grants = dict[str, tuple[Action, ...]]

# Each includes those before it. Any other name is a role too, which has only what some DAG grants it.
ROLES: tuple[Role, ...] = ("Viewer", "User", "Op", "Admin")
_ON_DAGS: dict[str, Action] = {"can_read": "read", "can_edit": "edit", "can_delete": "delete"}
_ON_DAGS |= {"can_dag_read": "read", "can_dag_edit": "edit"}
_PERMISSIONS = {"DAGs": _ON_DAGS.keys(), "DAG Runs": {"can_read", "can_create", "can_delete", "menu_access"}}


def grants_of(dag_id: str, access_control: Any) -> Grants:
    """From `{role: permissions}` or `{role: {resource: permissions}}`."""
    if not access_control:
        return {}
    start, example = f"The access_control of DAG {dag_id!r}", '{"finance": {"can_read", "can_edit"}}'
    if not isinstance(access_control, Mapping):
        raise Invalid(f"{start} must map roles to their permissions, as in {example}")
    grants: Grants = {}
    for role, given in access_control.items():
        resources = given if isinstance(given, Mapping) else {"DAGs": given}
        for resource, names in resources.items():
            if resource not in _PERMISSIONS:
                raise Invalid(f"{start} names the resource {resource!r}: write 'DAGs' or 'DAG Runs'")
            if isinstance(names, str) or not isinstance(names, Collection):
                raise Invalid(f"{start} must give {role!r} a set of permissions, as in {example}")
            if wrong := set(map(str, names)).difference(_PERMISSIONS[resource]):
                known = ", ".join(sorted(_PERMISSIONS[resource]))
                raise Invalid(f"{start} grants {min(wrong)!r} on {resource}: choose from {known}")
        # As in Airflow, a permission on runs is worth nothing without one on their DAG.
        grants[str(role)] = tuple(sorted({_ON_DAGS[str(name)] for name in resources.get("DAGs", ())}))
    return grants
