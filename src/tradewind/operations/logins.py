"""Slowing down those who guess passwords. The count is in the database, so all API servers share it."""

import hashlib
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t

WINDOW = timedelta(minutes=10)
KNOWN_FOR = timedelta(days=90)
# Failures within the window: of one user from one origin; and, of a user from anywhere or of anyone from one origin.
PER_PAIR, PER_EITHER = 5, 30
# The origin of a login that the identity provider confirmed.
PROVIDER = "oidc"
_a = t.login_attempt.c


def wait(db: Connection, username: str, origin: str, *, known: bool = False) -> float:
    """Seconds until the next try. Where a user has logged in before, only their own failures from there count."""
    now, account = datetime.now(UTC), _account(username)
    rows = db.execute(
        sa.select(_a.account == account, _a.origin == origin, _a.succeeded, _a.at)
        .where((_a.account == account) | (_a.origin == origin))
        .where((_a.at > now - WINDOW) | (_a.succeeded & (_a.account == account) & (_a.origin == origin)))
        .order_by(_a.at.desc())
    ).all()
    failures = [(user, here, at) for user, here, succeeded, at in rows if not succeeded]
    limits = [(PER_PAIR, [at for user, here, at in failures if user and here])]
    if not (known or any(user and here and succeeded for user, here, succeeded, _ in rows)):
        limits += [(PER_EITHER, [failure[2] for failure in failures if failure[side]]) for side in (0, 1)]
    return max(((times[n - 1] + WINDOW - now).total_seconds() for n, times in limits if len(times) >= n), default=0)


def note(db: Connection, username: str, origin: str, *, succeeded: bool) -> None:
    now, account = datetime.now(UTC), _account(username)
    outdated = (_a.at < now - KNOWN_FOR) | (~_a.succeeded & (_a.at < now - WINDOW))
    if succeeded:
        # Failures stay, or else a script that logs in often would clear the count of a guesser behind the same proxy.
        outdated |= _a.succeeded & (_a.account == account) & (_a.origin == origin)
    db.execute(t.login_attempt.delete().where(outdated))
    db.execute(t.login_attempt.insert().values(account=account, origin=origin, succeeded=succeeded, at=now))


def has_succeeded(db: Connection, username: str, origin: str, within: timedelta) -> bool:
    latest = db.scalar(sa.select(_a.at).filter_by(account=_account(username), origin=origin, succeeded=True))
    return latest is not None and datetime.now(UTC) - latest < within


def forgive(db: Connection, username: str) -> None:
    db.execute(t.login_attempt.delete().where(_a.account == _account(username), ~_a.succeeded))


def _account(username: str) -> str:
    return hashlib.blake2b(username.encode(), digest_size=8).hexdigest()
