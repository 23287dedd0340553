"""Joining other studies into one. The content that results does not depend on their order."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection, text

from sharding.value import LicError
from storage.columns import AnyText
from storage.database import Database, driver_of
from storage.instructions import refresh_instruction
from storage.linking import relink
from storage.merge_branches import find_families, redirect
from storage.merge_rules import RULES, join_table, lacking
from storage.merge_source import copy_for_merging
from storage.recording import refresh_conversations

_CHUNK = 500
_LINK_KEYS = "SELECT link_key FROM other.instruction UNION SELECT link_key FROM other.conversation"
_KNOWN_WARNINGS = """
    UPDATE main.instruction SET warnings = theirs.warnings FROM other.instruction AS theirs
    WHERE instruction.warnings IS NULL AND theirs.warnings IS NOT NULL
    AND theirs.id = instruction.id AND theirs.head_id = instruction.head_id
"""
# Somebody may have seen the machine's labels on one laptop before giving theirs on another.
_NOT_BLIND = """
    UPDATE main.{table} SET blind = false WHERE blind AND EXISTS (
        SELECT 1 FROM main.seen WHERE seen.conversation_id = {table}.conversation_id
        AND seen.annotator = {table}.{person} AND seen.at < {table}.at
    )
"""


class Merged(NamedTuple):
    other: Path
    added: dict[str, int]
    """New rows by table, where there are any."""
    continued: int
    """Conversations of this study that the other had taken further."""
    settings: list[str]
    """Those that took the other study's value."""


def merge(
    database: Database, others: Sequence[Path], on_progress: Callable[[str], None] = lambda _: None
) -> Iterator[Merged]:
    """Check every file, then take in each in one transaction, and yield once that is on disk."""
    with _scratch(database.path) as folder:
        copies = {other: folder / f"{number}.db" for number, other in enumerate(others)}
        for other, copy in copies.items():
            on_progress(f"Checking {other}")
            copy_for_merging(other, database.path, copy)
        for other, copy in copies.items():
            on_progress(f"Merging {other}")
            with database.write() as connection:
                driver = driver_of(connection)
                # It is closed afterwards, since no file can be detached within a transaction.
                connection.connection.detach()
                driver.execute("ATTACH ? AS other", [str(copy)])
                merged = _join(connection, driver, other)
            copy.unlink()
            yield merged


@contextmanager
def _scratch(study: Path) -> Iterator[Path]:
    """Beside the study, because the system's temporary folder is often small or in memory."""
    try:
        folder = TemporaryDirectory(prefix=f"{study.name}-merging-", dir=study.resolve().parent)
    except OSError as error:
        raise LicError(
            f"Could not merge into {study}: {error.strerror}. A merge needs to write in its "
            "folder. Get write access, or merge into a copy."
        ) from error
    with folder as name:
        yield Path(name)


def _join(connection: Connection, driver: sqlite3.Connection, other: Path) -> Merged:
    before, settings = _counts(driver), _settings(driver)
    instructions, differing = _stale_instructions(driver), _differing_conversations(driver)
    stale = set(differing) | _column(
        driver,
        f"SELECT conversation_id FROM {lacking('label')}"
        " WHERE conversation_id IN (SELECT id FROM main.conversation)",
    )
    keys = connection.scalars(text(_LINK_KEYS).columns(link_key=AnyText)).all()
    # A log cannot be continued, so two readings of one must not count as two conversations.
    families = find_families(driver, (key for key, of in differing.items() if of != "import"))
    redirect(driver, families)
    for table in RULES:
        if table == "conversation":
            for family in families:
                family.rewrite()
                stale.update(family.branches)
        driver.execute(join_table(table))

    for instruction_id in instructions:
        _break_circles(driver, instruction_id)
        refresh_instruction(connection, instruction_id)
    driver.execute(_KNOWN_WARNINGS)
    for table, person in (("label", "author"), ("audit", "annotator")):
        driver.execute(_NOT_BLIND.format(table=table, person=person))
    relink(connection, keys)
    ids = sorted(stale)
    for start in range(0, len(ids), _CHUNK):
        refresh_conversations(connection, ids[start : start + _CHUNK])
    return Merged(
        other,
        dict(_counts(driver) - before),
        sum(family.continued for family in families),
        sorted(key for key, _ in _settings(driver) - settings),
    )


def _stale_instructions(driver: sqlite3.Connection) -> set[str]:
    """The derived columns of the others are right as they stand, on whichever side has them."""
    changed = (
        f"SELECT instruction_id FROM {lacking('revision')} UNION SELECT instruction_id"
        f" FROM other.revision WHERE id IN (SELECT revision_id FROM {lacking('review')})"
    )
    stale = _column(driver, f"{changed} INTERSECT SELECT id FROM main.instruction")
    if _settings(driver) != _settings(driver, "other"):
        for side in ("main", "other"):
            stale |= _column(
                driver,
                f"SELECT instruction_id FROM {side}.revision"
                f" WHERE id IN (SELECT revision_id FROM {side}.review)",
            )
    return stale


def _differing_conversations(driver: sqlite3.Connection) -> dict[str, str]:
    """Those that both studies have, but not alike, with their purposes."""
    progress = "({0}.turn_count, {0}.state, {0}.ending, {0}.condition_id)"
    query = f"""
        SELECT ours.id, ours.purpose
        FROM other.conversation theirs JOIN main.conversation ours USING (id)
        WHERE {progress.format("ours")} != {progress.format("theirs")}
        OR EXISTS (SELECT 1 FROM {lacking("turn")} WHERE conversation_id = theirs.id)
    """
    return dict(driver.execute(query))


def _break_circles(driver: sqlite3.Connection, instruction_id: str) -> None:
    """Files imported in opposite orders, under clocks that disagree, can be each other's parent."""
    query = "SELECT id, parent FROM main.revision WHERE instruction_id = ? ORDER BY at, id"
    parents: dict[str, str | None] = dict(driver.execute(query, [instruction_id]))
    for start, parent in parents.items():
        passed = set()
        while parent and parent != start and parent not in passed:
            passed.add(parent)
            parent = parents.get(parent)
        if parent == start:
            parents[start] = None
            driver.execute("UPDATE main.revision SET parent = NULL WHERE id = ?", [start])


def _counts(driver: sqlite3.Connection) -> Counter[str]:
    count = 'SELECT count(*) FROM main."{}"'
    return Counter({table: driver.execute(count.format(table)).fetchone()[0] for table in RULES})


def _settings(driver: sqlite3.Connection, side: str = "main") -> set[tuple[str, str]]:
    return set(driver.execute(f"SELECT key, body FROM {side}.setting"))


def _column(driver: sqlite3.Connection, query: str) -> set[str]:
    return {value for (value,) in driver.execute(query)}
