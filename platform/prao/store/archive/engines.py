"""Connecting to SQLite or PostgreSQL, and bringing its tables up to date."""

import threading
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, event, inspect, make_url, text

from prao.base.errors import NewerFormat
from prao.store.archive.tables import REVISION, VERSION_TABLE

# So that a server that has gone silent is given up. A URL may set its own.
_POSTGRES = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "10",
    "client_encoding": "utf8",
}
_MIGRATION_LOCK = 0x7072616F
_migrating = threading.Lock()
"""Alembic's context is global."""


def engine_for(url: str) -> Engine:
    parsed = make_url(url)
    if parsed.get_backend_name() != "sqlite":
        parsed = parsed.set(drivername="postgresql+psycopg", query=_POSTGRES | dict(parsed.query))
        # No prepared statements: a plan made for one filter's values can read every row for another's.
        options = {"prepare_threshold": None}
        return create_engine(parsed, pool_pre_ping=True, hide_parameters=True, connect_args=options)
    path = Path(str(parsed.database)).expanduser().absolute()
    # No pool: a connection that is kept would go on writing to a file that has been deleted.
    engine = create_engine(
        parsed.set(database=str(path)),
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={"isolation_level": None, "timeout": 10},
    )

    @event.listens_for(engine, "do_connect")
    def make_private(*_: Any) -> None:
        if not path.exists():
            path.touch(mode=0o600)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writes"):
            for statement in ("PRAGMA journal_mode=WAL", "PRAGMA secure_delete=ON", "BEGIN IMMEDIATE"):
                connection.exec_driver_sql(statement)

    return engine


def migrate(engine: Engine) -> None:
    """Safe for many processes at once. Raises NewerFormat if a later release has changed the tables."""
    with engine.connect() as connection:
        if _is_current(connection):
            return
    from alembic import command
    from alembic.config import Config

    with _migrating, engine.execution_options(writes=True).begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _MIGRATION_LOCK})
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "prao.store.archive:migrations")
        command.upgrade(config, REVISION)


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table(VERSION_TABLE):
        return False
    revision = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if int(revision or 0) > int(REVISION):
        raise NewerFormat(
            f"The archive is at revision {revision}, and this prao reads up to {REVISION}. Upgrade it."
        )
    return bool(revision == REVISION)
