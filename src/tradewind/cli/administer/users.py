import contextlib
import json
import secrets
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from tradewind.cli.common import files
from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import installation, me
from tradewind.config.entries import read_data
from tradewind.model.errors import Invalid, NotFound

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from tradewind.operations.users import User

app = typer.Typer(name="users", help="Manage users and their roles.", no_args_is_help=True)

Username = Annotated[str, typer.Option("--username", "-u", help="The name to log in with.")]
Email = Annotated[str, typer.Option("--email", "-e", help="The user's address.")]
Roles = Annotated[
    list[str], typer.Option("--role", "-r", help="Viewer, User, Op, Admin, or one that an access_control names.")
]
Password = Annotated[
    str | None, typer.Option("--password", "-p", help="Otherwise it is asked for, or read from a pipe.")
]
Random = Annotated[bool, typer.Option("--use-random-password", help="Set a password that nobody knows.")]


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    username: str
    roles: list[str]
    email: str | None = None
    firstname: str | None = None
    lastname: str | None = None
    active: bool | None = None
    id: Any = None


@contextlib.contextmanager
def _changing(username: str, email: str) -> Iterator[tuple["Connection", "User"]]:
    from tradewind.operations import users

    if bool(username) == bool(email):
        raise Invalid("give either --username or --email")
    with installation() as store, store.write() as db:
        found = [users.get(db, username)] if username else [each for each in users.everyone(db) if each.email == email]
        if len(found) != 1:
            raise NotFound(f"{len(found)} users have the address {email!r}: give --username")
        yield db, found[0]


def _hashed(password: str | None, random: bool) -> str:
    from tradewind.operations import users

    if random and password is not None:
        raise Invalid("give either --password or --use-random-password")
    if password is None and not random and not sys.stdin.isatty():
        if not (password := sys.stdin.readline().rstrip("\r\n")):
            raise Invalid("there is no terminal to ask for a password: pipe one in, or give --use-random-password")
    elif password is None:
        password = (
            secrets.token_urlsafe()
            if random
            else typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        )
    return users.hash_new_password(password)


def _rows() -> list[dict[str, Any]]:
    from tradewind.operations import users

    with installation() as store, store.read() as db:
        return [
            {"id": n, **{name: getattr(user, name) for name in ("username", "email", "first_name", "last_name")}}
            | {"roles": list(user.roles), "active": user.active}
            for n, user in enumerate(users.everyone(db), 1)
        ]


@app.command("list")
def list_users(output: Format = "table") -> None:
    """List the users."""
    show(_rows(), output)


@app.command()
def create(
    username: Username,
    roles: Roles,
    email: Email = "",
    first_name: Annotated[str, typer.Option("--firstname", "-f")] = "",
    last_name: Annotated[str, typer.Option("--lastname", "-l")] = "",
    password: Password = None,
    random: Random = False,
) -> None:
    """Create a user. One that exists stays as it is, so that a set-up script can run again."""
    from tradewind.operations import users

    fields = {"email": email, "first_name": first_name, "last_name": last_name}
    hashed = _hashed(password, random)
    with installation() as store, store.write() as db:
        if users.find(db, username):
            print(f'User "{username}" exists already, and is unchanged: see reset-password and add-role')
            return
        users.create(db, me(), username, roles, password_hash=hashed, **fields)
    print(f'User "{username}" created with role "{", ".join(roles)}"')


@app.command()
def delete(username: Username = "", email: Email = "") -> None:
    """Delete a user, with their API keys."""
    from tradewind.operations import users

    with _changing(username, email) as (db, user):
        users.delete(db, me(), user.username)
    print(f'User "{user.username}" deleted')


@app.command()
def reset_password(
    username: Username = "", email: Email = "", password: Password = None, random: Random = False
) -> None:
    """Set a password, end the user's sessions, and forget their failed logins."""
    from tradewind.operations import logins, users

    hashed = _hashed(password, random)
    with _changing(username, email) as (db, user):
        users.update(db, me(), user.username, password_hash=hashed)
        logins.forgive(db, user.username)
    print(f'User "{user.username}" password reset successfully')


@app.command()
def add_role(roles: Roles, username: Username = "", email: Email = "") -> None:
    """Give a user a role."""
    from tradewind.operations import users

    with _changing(username, email) as (db, user):
        _require_local(user)
        users.update(db, me(), user.username, roles=[*user.roles, *roles])
    print(f'User "{user.username}" added to role "{", ".join(roles)}"')


@app.command()
def remove_role(roles: Roles, username: Username = "", email: Email = "") -> None:
    """Take a role from a user."""
    from tradewind.operations import users

    with _changing(username, email) as (db, user):
        _require_local(user)
        if lacking := set(roles) - set(user.roles):
            raise Invalid(f"{user.username!r} does not have the role {min(lacking)!r}: see `tradewind users list`")
        users.update(db, me(), user.username, roles=set(user.roles) - set(roles))
    print(f'User "{user.username}" removed from role "{", ".join(roles)}"')


def _require_local(user: "User") -> None:
    if user.identity:
        raise Invalid(
            f"each login sets the roles of {user.username!r} anew: change their groups or [oidc] role_mapping"
        )


@app.command("activate", help="Let a deactivated user in again.")
@app.command("deactivate", help="Keep a user out, and stop their API keys.")
def set_active(context: typer.Context, username: Username = "", email: Email = "") -> None:
    from tradewind.operations import users

    with _changing(username, email) as (db, user):
        users.update(db, me(), user.username, active=context.info_name == "activate")
    print(f'User "{user.username}" {context.info_name}d')


@app.command("import")
def import_users(file: str) -> None:
    """Create or update all the users of a JSON file, or none if one is refused. New ones have no password."""
    from tradewind.operations import users

    try:
        entries = msgspec.convert(read_data(file, text_depth=3), list[_Entry], strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(
            f"give a list of users, each with username, roles, email, firstname, lastname and active: {error}"
        ) from None
    names, by = [entry.username for entry in entries], me()
    if len(set(names)) < len(names):
        raise Invalid(f"{max(names, key=names.count)!r} is given twice: keep one")
    with installation() as store, store.write() as db:
        for entry in entries:
            given = {"email": entry.email, "first_name": entry.firstname, "last_name": entry.lastname}
            fields = {name: value for name, value in (given | {"active": entry.active}).items() if value is not None}
            put = users.update if users.find(db, entry.username) else users.create
            put(db, by, entry.username, roles=entry.roles, **fields)
    print(f"Imported {len(entries)} user(s)")


@app.command("export")
def export_users(file: str) -> None:
    """Write all users as JSON, without their passwords. FILE may be -."""
    entries = [{name.replace("_", ""): value for name, value in row.items()} for row in _rows()]
    for entry in entries:
        if entry["active"]:  # Airflow's format has no such field.
            del entry["active"]
    files.write(file, json.dumps(entries, indent=4, sort_keys=True) + "\n", f"{len(entries)} users")
