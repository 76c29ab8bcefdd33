"""Who may log in."""

from sqlalchemy import Boolean, Column, Index, Table, Text

from tradewind.model.access import Grants
from tradewind.store.columns import Id, Json, Moment, Name
from tradewind.store.tables.base import key, metadata, owner, required

user = Table(
    "app_user",
    metadata,
    key("username", Name),
    Column("password_hash", Text),
    # The issuer and subject of a user who logs in through OIDC.
    Column("identity", Name, unique=True),
    required("roles", Json(tuple[str, ...])),
    required("active", Boolean, True),
    required("first_name", Text, ""),
    required("last_name", Text, ""),
    required("email", Text, ""),
    # Every token carries it, so a new one ends the user's sessions.
    required("stamp", Text),
    required("created_at", Moment),
)

api_key = Table(
    "api_key",
    metadata,
    key("key_id", Name),
    owner("username", "app_user.username", Name),
    required("name", Text),
    # SHA-256 of the key, which is too random to be guessed.
    required("digest", Text),
    required("created_at", Moment),
    Column("expires_at", Moment),
    Column("last_used_at", Moment),
)

# The audit log and assets' events outlive a DAG, and so must its `access_control`.
deleted_dag = Table("deleted_dag", metadata, key("dag_id", Name), Column("access_control", Json(Grants)))

revoked_token = Table("revoked_token", metadata, key("jti", Name), required("expires_at", Moment))

# Recent failures, and the latest success of each user from each origin: an address, or a browser that we know.
login_attempt = Table(
    "login_attempt",
    metadata,
    key("id", Id),
    # A digest, since people type their password into the wrong field.
    required("account", Name),
    required("origin", Name),
    required("succeeded", Boolean),
    required("at", Moment),
    Index(None, "account"),
    Index(None, "origin"),
)
