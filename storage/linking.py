"""Linking imported logs to their instructions, whichever of the two arrives first."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from storage.conversations import CONVERSATION
from storage.instructions import INSTRUCTION, load_revisions
from storage.recording import refresh_conversations


class Link(NamedTuple):
    instruction_id: str | None = None
    revision_id: str | None = None
    shard_count: int | None = None


def find_link(connection: Connection, key: str) -> tuple[Link, int]:
    """The link for logs with this key, and how many instructions have it. Only one may."""
    ids = list(connection.scalars(select(INSTRUCTION.c.id).where(INSTRUCTION.c.link_key == key)))
    if len(ids) != 1:
        return Link(), len(ids)
    # A log was made before anybody edited the shards here, so it saw the first that there were.
    revisions = load_revisions(connection, ids[0])
    seen = next((revision for revision in revisions if revision.shards), revisions[0])
    return Link(ids[0], seen.id, sum(not shard.blank for shard in seen.shards) or None), 1


def relink(connection: Connection, keys: Iterable[str]) -> dict[str, int]:
    """Bring the links up to date. Returns how many instructions match each key left unlinked."""
    unlinked = {}
    for key in keys:
        # Most conversations may be imported, so SQLite must not search by the index on purpose.
        logs = (CONVERSATION.c.link_key == key) & (CONVERSATION.c.purpose + "" == "import")
        if not connection.execute(select(CONVERSATION.c.id).where(logs).limit(1)).first():
            continue
        link, matches = find_link(connection, key)
        if matches != 1:
            unlinked[key] = matches
        stale = logs & CONVERSATION.c.revision_id.is_distinct_from(link.revision_id)
        labelled = select(CONVERSATION.c.id).where(stale, CONVERSATION.c.labelled)
        to_refresh = list(connection.scalars(labelled))
        connection.execute(update(CONVERSATION).where(stale).values(link._asdict()))
        refresh_conversations(connection, to_refresh)
    return unlinked
