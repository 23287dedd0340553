"""The record of model calls, and what they cost."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, column, func, insert, select, table

from sharding.llm.model import Call
from storage import tables
from storage.database import Database

CALL = tables.table_of(tables.CallRow)
_SPEND = table("spend", *map(column, ("role", "calls", "tokens", "picodollars", "unknown_calls")))
_ADD = insert(CALL).prefix_with("OR IGNORE")


class Spend(NamedTuple):
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    """In US dollars, of the calls whose cost is known."""
    unknown_calls: int = 0
    """Answered calls whose cost is not known."""


class Calls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, calls: Sequence[Call], conversation_id: str | None = None) -> None:
        if calls:
            with self._database.write() as connection:
                add_calls(connection, [(conversation_id, call) for call in calls])

    def of(self, conversation_id: str) -> list[Call]:
        query = select(CALL).where(CALL.c.conversation_id == conversation_id).order_by(CALL.c.at)
        with self._database.read() as connection:
            return [Call.model_validate(dict(row)) for row in connection.execute(query).mappings()]

    def spend(self, conversation_id: str | None = None) -> Spend:
        """Of one conversation, or of the whole study."""
        if not conversation_id:
            return Spend(*map(sum, zip(*self.spend_by_role().values(), strict=True)))
        query = select(*_totals()).where(CALL.c.conversation_id == conversation_id)
        with self._database.read() as connection:
            return Spend._make(connection.execute(query).one())

    def mean_reply_tokens(self, assistants: Iterable[str]) -> dict[str, float]:
        """Over up to 500 of each one's replies, reasoning included."""
        means = {}
        with self._database.read() as connection:
            for model in assistants:
                replies = select(CALL.c.completion_tokens).filter_by(role="assistant", model=model)
                recent = replies.where(CALL.c.error.is_(None)).limit(500).subquery()
                means[model] = connection.scalar(select(func.avg(recent.c.completion_tokens)))
        return {model: mean for model, mean in means.items() if mean}

    def spend_by_role(self) -> dict[str, Spend]:
        with self._database.read() as connection:
            return {
                row.role: Spend(row.calls, row.tokens, row.picodollars / 1e12, row.unknown_calls)
                for row in connection.execute(select(_SPEND).order_by(_SPEND.c.role))
            }


def add_calls(connection: Connection, calls: Sequence[tuple[str | None, Call]]) -> None:
    if calls:
        connection.execute(_ADD, [vars(call) | {"conversation_id": key} for key, call in calls])


def _totals() -> list[ColumnElement[object]]:
    tokens = func.coalesce(CALL.c.prompt_tokens, 0) + func.coalesce(CALL.c.completion_tokens, 0)
    return [
        func.count(),
        func.coalesce(func.sum(tokens), 0),
        func.total(CALL.c.cost),
        func.count().filter(CALL.c.cost.is_(None), CALL.c.error.is_(None)),
    ]
