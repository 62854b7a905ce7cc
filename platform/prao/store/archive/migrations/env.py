"""Alembic runs this, on the connection and in the transaction that engines.py gives it."""

from alembic import context

from prao.store.archive.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
