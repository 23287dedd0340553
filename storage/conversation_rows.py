"""Conversations as the driver's own rows. SQLAlchemy's binding would double the cost of a save."""

import json
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sharding.conversation import Condition, Conversation, Turn
from sharding.labels import Label, machine_labels, outcome
from sharding.records import link_key
from storage.columns import stored_json, stored_text
from storage.database import driver_of

Values = tuple[Any, ...]


class Link(NamedTuple):
    instruction_id: str | None = None
    revision_id: str | None = None
    shard_count: int | None = None


class Scores(NamedTuple):
    """The columns that are derived from a conversation's turns and labels."""

    attempts: int
    failed_extractions: int
    truncated: int
    best: float | None
    last: float | None
    audited_best: float | None
    audited_last: float | None
    disputed: bool
    unknown: bool
    labelled: bool


class Rows(NamedTuple):
    """One conversation. Its link is apart because an import learns that last."""

    condition: Values
    head: Values
    transcript: Values
    turns: list[Values]
    link: Link


class Stored(NamedTuple):
    turn_count: int
    labelled: bool


def _insert(table: str, columns: Sequence[str], updated: Sequence[str] = ()) -> str:
    changes = ", ".join(f"{name} = excluded.{name}" for name in updated)
    return (
        f'INSERT INTO "{table}" ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})'
        f" ON CONFLICT DO {f'UPDATE SET {changes}' if updated else 'NOTHING'}"
    )


_PLAIN = ("id", "purpose", "run", "parent_id", "state", "starter", "at")
_TEXTS = ("conv_id", "task", "task_id", "other_models", "ending", "author")
_plain, _texts = attrgetter(*_PLAIN), attrgetter(*_TEXTS)
_PUT_HEAD = _insert(
    "conversation",
    (*_PLAIN, *_TEXTS, "link_key", "condition_id", "turn_count", *Scores._fields, *Link._fields),
    ("condition_id", "state", "ending", "turn_count", *Scores._fields[:-1]),
)
_JUDGED = ("judged_at", "label", "body", "reply_text")
_PUT_TURN = (
    _insert("turn", ("conversation_id", "number", "user_text", *_JUDGED), _JUDGED)
    + " WHERE turn.judged_at IS NULL"
)
_ADD_CONDITION = _insert("condition", ("id", "assistant", "mode", "body"))
_ADD_TRANSCRIPT = _insert("transcript", ("conversation_id", "system", "log"))
_STORED = (
    "SELECT id, turn_count, labelled FROM conversation WHERE id IN (SELECT value FROM json_each(?))"
)


def stored(connection: Connection, ids: Sequence[str]) -> dict[str, Stored]:
    """Those of `ids` that the study has."""
    rows = driver_of(connection).execute(_STORED, [json.dumps(ids)])
    return {key: Stored(turn_count, labelled) for key, turn_count, labelled in rows}


def rows_of(conversation: Conversation, *, skip: int = 0, log: str | None = None) -> Rows:
    """Without the first `skip` turns. `log` is the JSON that it was imported from."""
    c, condition = conversation, _condition_row(**vars(conversation.condition))
    head = (
        *_plain(c),
        *map(stored_text, _texts(c)),
        stored_text(link_key(c.task_id)),
        condition[0],
        len(c.turns),
        *scores_of(c),
    )
    return Rows(
        condition,
        head,
        (c.id, stored_text(c.system), stored_text(log)),
        [_turn_row(c.id, turn) for turn in c.turns[skip:]],
        Link(c.instruction_id, c.revision_id, c.shard_count),
    )


def put_rows(connection: Connection, conversations: Sequence[Rows]) -> None:
    put = driver_of(connection).executemany
    put(_ADD_CONDITION, {rows.condition for rows in conversations})
    put(_PUT_HEAD, [rows.head + rows.link for rows in conversations])
    put(_ADD_TRANSCRIPT, [rows.transcript for rows in conversations if rows.transcript])
    put(_PUT_TURN, [turn for rows in conversations for turn in rows.turns])


def scores_of(conversation: Conversation, labels: Sequence[Label] = ()) -> Scores:
    machine = outcome(conversation, machine_labels(labels))
    audited = outcome(conversation, labels) if labels else machine
    failed = truncated = 0
    for turn in conversation.turns:
        failed += turn.extraction is not None and turn.extraction.failed
        truncated += turn.reply is not None and turn.reply.finish not in ("stop", "overflow")
    return Scores(
        *(machine.attempts, failed, truncated, machine.best, machine.last),
        *(audited.best, audited.last, audited.disputed, audited.unknown, bool(labels)),
    )


# Typed, because temperatures of 1 and 1.0 are equal but have different digests.
@lru_cache(maxsize=1024, typed=True)
def _condition_row(**fields: Any) -> Values:
    c = Condition.model_construct(**fields)
    return c.id, stored_text(c.assistant), stored_text(c.mode), stored_json(fields)


def _turn_row(conversation_id: str, turn: Turn) -> Values:
    body = {"user": _given(turn.user)}
    user_text, reply_text = body["user"].pop("text"), None
    if turn.reply is not None:
        body["reply"] = _given(turn.reply)
        reply_text = stored_text(body["reply"].pop("text"))
    if turn.extraction is not None:
        body["extraction"] = _given(turn.extraction)
    if turn.evaluation is not None:
        body["evaluation"] = vars(turn.evaluation)
    judged = turn.judged_at, stored_text(turn.label), stored_json(body), reply_text
    return conversation_id, turn.number, stored_text(user_text), *judged


def _given(part: object) -> dict[str, Any]:
    return {name: item for name, item in vars(part).items() if item is not None}
