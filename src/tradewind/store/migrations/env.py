"""Alembic's entry point. The caller holds the transaction, so a migration happens whole or not at all."""

from alembic import context

from tradewind.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
