"""Small keyed values: an annotator's drafts, and the study's own settings."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from sharding.value import now
from storage import tables
from storage.database import Database

DRAFT = tables.table_of(tables.DraftRow)
SETTING = tables.table_of(tables.SettingRow)


class Drafts:
    """Unfinished work, saved as it is typed so that it survives a dropped connection."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, annotator: str, key: str) -> Any:
        query = select(DRAFT.c.body).where(DRAFT.c.annotator == annotator, DRAFT.c.key == key)
        with self._database.read() as connection:
            return connection.scalar(query)

    def put(self, annotator: str, key: str, body: Any) -> None:
        """Keep any JSON value; None discards the draft."""
        with self._database.write() as connection:
            connection.execute(
                delete(DRAFT).where(DRAFT.c.annotator == annotator, DRAFT.c.key == key)
            )
            if body is not None:
                row = {"annotator": annotator, "key": key, "body": body, "at": now()}
                connection.execute(insert(DRAFT), row)


def setting(connection: Connection, key: str, default: Any) -> Any:
    body = connection.scalar(select(SETTING.c.body).where(SETTING.c.key == key))
    return default if body is None else body


def reviews_needed(connection: Connection) -> int:
    return int(setting(connection, "reviews_needed", 1))


def put_setting(connection: Connection, key: str, body: Any) -> None:
    row = {"key": key, "body": body, "at": now()}
    connection.execute(insert(SETTING).prefix_with("OR REPLACE"), row)
