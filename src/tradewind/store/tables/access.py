"""Who may log in."""

from sqlalchemy import (
    Table,
    Text,
)

from tradewind.store.columns import Moment, Name
from tradewind.store.tables.base import key, metadata, required

user = Table(
    "app_user",
    metadata,
    key("username", Name),
    required("password_hash", Text),
    required("role", Text),
    required("created_at", Moment),
)

revoked_token = Table("revoked_token", metadata, key("jti", Name), required("expires_at", Moment))
