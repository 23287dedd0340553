"""Which of two rows with one key a merge keeps.

Every rule takes the least or the greatest row under a total order, so neither the order of
merges nor their number can matter.
"""

from dataclasses import dataclass

from sqlalchemy import Table
from sqlmodel import SQLModel

from storage.team import REVEALED

SIDES = ("main", "other")
"""The study, and the attached copy of the one that is joining it."""


@dataclass(frozen=True)
class Rule:
    first: tuple[str, ...] = ()
    """The columns that decide. The others only break ties."""
    latest: str = "false"
    """In SQL, where the greater row wins and not the lesser."""
    derived: tuple[str, ...] = ()
    """Copied with a new row, and otherwise worked out again."""


_ANY, _EARLIEST = Rule(), Rule(("at",))

# Parents come before the rows that point at them.
RULES = {
    "setting": Rule(("at",), latest="true"),
    # When reviews were first revealed to somebody says whether their own review was blind.
    "draft": Rule(("at",), latest=f"draft.key NOT GLOB '{REVEALED}*'"),
    "instruction": Rule(
        ("starter",), derived=("head_id", "status", "shard_count", "conflict", "warnings")
    ),
    "fields": _ANY,
    "revision": _EARLIEST,
    "review": _EARLIEST,
    "verification": _EARLIEST,
    "condition": _ANY,
    "sample": _EARLIEST,
    "conversation": Rule(
        derived=(
            *("instruction_id", "revision_id", "shard_count", "turn_count", "attempts"),
            *("failed_extractions", "truncated", "best", "last", "audited_best", "audited_last"),
            *("labelled", "disputed", "unknown"),
        )
    ),
    "transcript": _ANY,
    "turn": _ANY,
    "label": Rule(("at", "blind")),
    "seen": _EARLIEST,
    "sample_item": _ANY,
    "audit": Rule(("at", "blind")),
    "replay": _EARLIEST,
    "call": _EARLIEST,
}


def columns(table: str) -> list[str]:
    return [column.name for column in _table(table).columns if column.name != "seq"]


def join_table(table: str) -> str:
    """SQL that takes in all of the other study's rows, in their order of arrival."""
    rows = f'SELECT {_listed(columns(table))} FROM other."{table}" WHERE true ORDER BY rowid'
    return _upsert(table, rows, overwrite=False)


def join_row(table: str, *, overwrite: bool = False) -> str:
    """SQL that takes in one row, given by column name. With `overwrite` it always wins."""
    values = ", ".join(f":{name}" for name in columns(table))
    return _upsert(table, f"VALUES ({values})", overwrite)


def lacking(table: str, side: str = "other") -> str:
    """A subquery for the rows of `side` that the opposite side does not have exactly so."""
    opposite = SIDES[side == "main"]
    same = " AND ".join(f'a."{name}" IS b."{name}"' for name in columns(table))
    return (
        f'(SELECT * FROM {side}."{table}" a'
        f' WHERE NOT EXISTS (SELECT 1 FROM {opposite}."{table}" b WHERE {same}))'
    )


def _upsert(table: str, source: str, overwrite: bool) -> str:
    rule, names = RULES[table], columns(table)
    key = ["id"] if "id" in names else [column.name for column in _table(table).primary_key]
    rest = [name for name in names if name not in key and (overwrite or name not in rule.derived)]
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in rest)
    order = [*rule.first, *(name for name in rest if name not in rule.first)]
    # A comparison with NULL has no answer, so NULL stands for the least value.
    new, old = (
        "(" + ", ".join(f'ifnull("{row}"."{name}", -9e999)' for name in order) + ")"
        for row in ("excluded", table)
    )
    wins = f"CASE WHEN {rule.latest} THEN {new} > {old} ELSE {new} < {old} END"
    return (
        f'INSERT INTO main."{table}" ({_listed(names)}) {source}'
        f" ON CONFLICT ({_listed(key)}) DO UPDATE SET {changes}"
        f" WHERE {'true' if overwrite else wins}"
    )


def _table(name: str) -> Table:
    return SQLModel.metadata.tables[name]


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
