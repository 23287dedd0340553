"""Writing conversations and the calls that they cost."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, select, update
from sqlalchemy.dialects.sqlite import insert

from sharding.conversation import Condition, Conversation, Purpose, State, Turn
from sharding.instruction import Instruction
from sharding.labels import Label, machine_labels, outcome
from sharding.llm.model import Call
from sharding.records import link_key
from sharding.value import Record
from storage.calls import add_calls
from storage.conversations import (
    CONDITION,
    CONVERSATION,
    TRANSCRIPT,
    TURN,
    Conversations,
    load_conversations,
)
from storage.database import Database, StudyError
from storage.instructions import REVISION

_HEAD = ("id", "conv_id", "task", "task_id", "instruction_id", "revision_id", "shard_count")
_HEAD_DETAILS = (
    "other_models",
    "purpose",
    "run",
    "parent_id",
    "state",
    "ending",
    "author",
    "starter",
    "at",
)
_PROGRESS = (
    "condition_id",
    "state",
    "ending",
    "turn_count",
    "attempts",
    "failed_extractions",
    "truncated",
)
_SCORES = ("best", "last", "audited_best", "audited_last", "disputed", "unknown")

_NEW_HEAD, _NEW_TURN = insert(CONVERSATION), insert(TURN)
_PUT_HEAD = _NEW_HEAD.on_conflict_do_update(
    index_elements=["id"], set_={name: _NEW_HEAD.excluded[name] for name in _PROGRESS + _SCORES}
)
_PUT_TURN = _NEW_TURN.on_conflict_do_update(
    index_elements=["conversation_id", "number"],
    set_={name: _NEW_TURN.excluded[name] for name in ("judged_at", "label", "body", "reply_text")},
    where=TURN.c.judged_at.is_(None),
)
_ADD_CONDITION = insert(CONDITION).prefix_with("OR IGNORE")
_ADD_TRANSCRIPT = insert(TRANSCRIPT).prefix_with("OR IGNORE")
_STORED = select(CONVERSATION.c.id, CONVERSATION.c.turn_count, CONVERSATION.c.labelled).where(
    CONVERSATION.c.id.in_(bindparam("ids", expanding=True))
)
_ASKED = REVISION.alias()


def _runs_sharing(column: str) -> Select[Any, Any, Any, Any]:
    same = select(_ASKED.c[column]).where(_ASKED.c.id == bindparam("revision")).scalar_subquery()
    return (
        select(*CONVERSATION.c["run", "id", "state", "audited_best"])
        .join(REVISION, REVISION.c.id == CONVERSATION.c.revision_id)
        .where(
            CONVERSATION.c.instruction_id == bindparam("instruction"),
            CONVERSATION.c.condition_id == bindparam("condition"),
            CONVERSATION.c.purpose == bindparam("purpose"),
            REVISION.c[column] == same,
        )
    )


_RUNS_ON_SHARDS, _RUNS_ON_ORIGINAL = _runs_sharing("content"), _runs_sharing("fields_id")


class _Save(NamedTuple):
    conversation: Conversation
    calls: Sequence[Call]
    done: asyncio.Future[None]


class StudyRecorder:
    """Saves off the event loop. Saves that arrive during one commit share the next."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[_Save] = []
        self._flushing: asyncio.Task[None] | None = None
        # Its own thread, so that a pool busy with scoring cannot hold up a save.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="lic-recorder")

    async def save(self, conversation: Conversation, calls: Sequence[Call]) -> None:
        done = asyncio.get_running_loop().create_future()
        self._waiting.append(_Save(conversation, calls, done))
        if self._flushing is None or self._flushing.done():
            self._flushing = asyncio.create_task(self._flush())
        await done

    def runs(
        self, instruction: Instruction, condition: Condition, purpose: Purpose
    ) -> dict[int, tuple[str, State]]:
        with self._database.read() as connection:
            rows = stored_runs(
                connection, instruction.id, instruction.revision.id, condition, purpose
            )
        return {run: (row.id, row.state) for run, row in rows.items()}

    def load(self, conversation_id: str) -> Conversation:
        return Conversations(self._database).get(conversation_id).conversation

    def claim(self, conversation: Conversation) -> Callable[[], None] | None:
        c = conversation
        batched = c.purpose in ("run", "verify")
        slot = f"{c.purpose} {c.instruction_id} {c.condition.id} {c.run}" if batched else c.id
        return self._database.locks.claim(slot)

    def close(self) -> None:
        self._thread.shutdown()

    async def _flush(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, self._write, group)
                failure = None
            except Exception as error:
                failure = error
            for save in group:
                if save.done.cancelled():
                    continue
                if failure:
                    save.done.set_exception(failure)
                else:
                    save.done.set_result(None)

    def _write(self, group: list[_Save]) -> None:
        latest = {save.conversation.id: save.conversation for save in group}
        with self._database.write() as connection:
            put_conversations(connection, list(latest.values()))
            add_calls(connection, [(s.conversation.id, call) for s in group for call in s.calls])


def stored_runs(
    connection: Connection,
    instruction_id: str,
    revision_id: str,
    condition: Condition,
    purpose: Purpose,
) -> dict[int, Any]:
    """By run. A verification's FULL runs hold for as long as only the shards change."""
    reused = purpose == "verify" and condition.mode == "full"
    wanted = {
        "instruction": instruction_id,
        "revision": revision_id,
        "condition": condition.id,
        "purpose": purpose,
    }
    rows = connection.execute(_RUNS_ON_ORIGINAL if reused else _RUNS_ON_SHARDS, wanted)
    # Merged studies can hold a run twice; a finished one then stands for it.
    return {row.run: row for row in sorted(rows, key=lambda r: (r.state == "finished", r.id))}


def put_conversations(
    connection: Connection,
    conversations: Sequence[Conversation],
    logs: dict[str, Record] | None = None,
) -> None:
    """Add conversations, or bring stored ones up to date. A judged turn is never rewritten."""
    if not conversations:
        return
    ids = [conversation.id for conversation in conversations]
    stored = {row.id: row for row in connection.execute(_STORED, {"ids": ids})}
    conditions = {c: c.id for c in {conversation.condition for conversation in conversations}}
    heads, transcripts, turns = [], [], []
    for conversation in conversations:
        known = stored[conversation.id].turn_count if conversation.id in stored else 0
        if known > len(conversation.turns):
            raise StudyError(
                f"Conversation {conversation.name} was continued elsewhere. Open it again."
            )
        heads.append(
            {name: getattr(conversation, name) for name in _HEAD + _HEAD_DETAILS}
            | {"link_key": link_key(conversation.task_id), "turn_count": len(conversation.turns)}
            | {"condition_id": conditions[conversation.condition]}
            | _scores(conversation, ())
        )
        if conversation.id not in stored:
            log = logs.get(conversation.id) if logs else None
            transcripts.append(
                {"conversation_id": conversation.id, "system": conversation.system, "log": log}
            )
        turns += [_turn_row(conversation.id, t) for t in conversation.turns[max(known - 1, 0) :]]
    condition_rows = [
        {"id": key, "assistant": c.assistant, "mode": c.mode, "body": dict(c)}
        for c, key in conditions.items()
    ]
    for statement, rows in (
        (_ADD_CONDITION, condition_rows),
        (_PUT_HEAD, heads),
        (_ADD_TRANSCRIPT, transcripts),
        (_PUT_TURN, turns),
    ):
        if rows:
            connection.execute(statement, rows)
    refresh_conversations(connection, [row.id for row in stored.values() if row.labelled])


def refresh_conversations(connection: Connection, ids: Sequence[str]) -> None:
    """Work out the derived columns again, with the labels that are now in force."""
    if not ids:
        return
    for conversation, labels in load_conversations(connection, ids):
        connection.execute(
            update(CONVERSATION).where(CONVERSATION.c.id == conversation.id),
            _scores(conversation, labels),
        )


def _scores(conversation: Conversation, labels: Sequence[Label]) -> Record:
    machine = outcome(conversation, machine_labels(labels))
    audited = outcome(conversation, labels) if labels else machine
    turns = conversation.turns
    return {
        "attempts": machine.attempts,
        "failed_extractions": sum(t.extraction.failed for t in turns if t.extraction),
        "truncated": sum(t.reply.finish not in ("stop", "overflow") for t in turns if t.reply),
        "best": machine.best,
        "last": machine.last,
        "audited_best": audited.best,
        "audited_last": audited.last,
        "labelled": bool(labels),
        "disputed": audited.disputed,
        "unknown": audited.unknown,
    }


def _turn_row(conversation_id: str, turn: Turn) -> Record:
    body: dict[str, Any] = {
        part: {name: item for name, item in vars(value).items() if item is not None}
        for part in ("user", "reply", "extraction")
        if (value := getattr(turn, part)) is not None
    }
    if turn.evaluation:
        body["evaluation"] = vars(turn.evaluation)
    return {
        "conversation_id": conversation_id,
        "number": turn.number,
        "judged_at": turn.judged_at,
        "label": turn.label,
        "user_text": body["user"].pop("text"),
        "reply_text": body["reply"].pop("text") if turn.reply else None,
        "body": body,
    }
