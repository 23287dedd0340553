"""Many instructions at once, each as of its newest revision."""

from collections.abc import Sequence

from sqlalchemy import bindparam, func, select, tuple_

from sharding.instruction import Instruction, Revision
from sharding.tasks import get_task
from storage.database import Database
from storage.instructions import FIELDS, INSTRUCTION, REVISION

_IDS_A_QUERY = 500
_EARLIER = REVISION.alias()
_NUMBER = select(func.count()).where(
    _EARLIER.c.instruction_id == REVISION.c.instruction_id,
    tuple_(_EARLIER.c.at, _EARLIER.c.id) <= tuple_(REVISION.c.at, REVISION.c.id),
)
_HEADS = (
    select(
        REVISION,
        _NUMBER.scalar_subquery().label("number"),
        *INSTRUCTION.c["task", "task_id", "status", "starter"],
        FIELDS.c.body,
    )
    .join_from(INSTRUCTION, REVISION, REVISION.c.id == INSTRUCTION.c.head_id)
    .join(FIELDS, FIELDS.c.id == REVISION.c.fields_id)
    .where(INSTRUCTION.c.id.in_(bindparam("ids", expanding=True)))
)


def load_heads(database: Database, ids: Sequence[str]) -> list[Instruction]:
    """The instructions with these ids, in that order."""
    found = {}
    with database.read() as connection:
        for start in range(0, len(ids), _IDS_A_QUERY):
            for row in connection.execute(_HEADS, {"ids": ids[start : start + _IDS_A_QUERY]}):
                found[row.instruction_id] = Instruction(
                    id=row.instruction_id,
                    task=row.task,
                    task_id=row.task_id,
                    original=get_task(row.task).original(row.body),
                    fields=row.body,
                    revision=Revision.model_validate(row._asdict()),
                    status=row.status,
                    starter=row.starter,
                )
    return [found[instruction_id] for instruction_id in ids]
