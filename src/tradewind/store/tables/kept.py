"""What tasks and users keep beside the runs: assets' state, favourites, and the results of testing Connections."""

from sqlalchemy import Column, Table, Text

from tradewind.store.columns import Json, Moment, Name
from tradewind.store.tables.base import key, metadata, owner, required

asset_store = Table(
    "asset_store",
    metadata,
    owner("asset_id", "asset.id", primary=True),
    key("key", Name),
    # JSON text.
    required("value", Text),
    required("updated_at", Moment),
    required("writer", Json),
)

dag_favorite = Table("dag_favorite", metadata, owner("dag_id", "dag.dag_id", Name, primary=True), key("username", Name))

connection_test = Table(
    "connection_test",
    metadata,
    key("token", Name),
    required("username", Name),
    required("connection_id", Name),
    required("state", Text),
    Column("result_message", Text),
    required("created_at", Moment),
)
