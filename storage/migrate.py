"""Bringing an older study up to the current format. Loaded only when one is opened."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, NullPool, create_engine

from storage.backup import back_up
from storage.database import StudyError
from storage.tables import FORMAT_VERSION

SCRIPTS = Path(__file__).parent / "migrations"


def migrate(path: Path, version: int) -> None:
    """Back up, then migrate in one transaction, so that a kill leaves the old format whole."""
    backup = back_up(path, tag=f"format-{version}")
    # Foreign keys stay off: Alembic rebuilds a table by dropping it, which would take child rows.
    engine = create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(path, timeout=60, isolation_level=None),
        poolclass=NullPool,
    )
    with engine.connect() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        upgrade(connection)
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StudyError(
                f"Upgrading {path} would leave rows without their parents, so it was left as it "
                f"was. Please report this. A copy is in {backup}."
            )
        connection.commit()


def upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")
