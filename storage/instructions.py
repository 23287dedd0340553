"""Instructions, their revisions and their reviews."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    case,
    false,
    func,
    insert,
    or_,
    select,
    update,
)

from sharding.curation import history
from sharding.instruction import Instruction, Review, Revision, Shard, Status
from sharding.records import link_key, stated_original, write_shards
from sharding.tasks import get_task
from sharding.value import LicError, Record, digest
from storage import tables
from storage.database import Database
from storage.instruction_clauses import mentions, reviewed_by, worked_on_by
from storage.preferences import reviews_needed

INSTRUCTION = tables.table_of(tables.InstructionRow)
FIELDS = tables.table_of(tables.FieldsRow)
REVISION = tables.table_of(tables.RevisionRow)
REVIEW = tables.table_of(tables.ReviewRow)


class InstructionEntry(NamedTuple):
    """A line of the queue."""

    seq: int
    id: str
    task: str
    task_id: str
    status: Status
    shard_count: int
    conflict: bool
    starter: bool
    warnings: int | None
    """None until the checks have been run on its present shards."""
    reviewed: bool
    """Whether the filter's `viewer` has reviewed its present shards."""


@dataclass(frozen=True)
class InstructionFilter:
    tasks: Sequence[str] = ()
    statuses: Sequence[str] = ()
    text: str = ""
    starter: bool = True
    """Whether the starter set is included."""
    sharded: bool = False
    """Only those that have shards."""
    ids: Sequence[str] = ()
    viewer: str = ""
    """Whom `mine` and `awaiting` speak of."""
    mine: bool = False
    awaiting: bool = False
    """Only those that need more reviews, and have none from the viewer."""
    warned: bool = False
    disputed: bool = False
    """Only those with reviews that disagree, or with rival revisions."""
    also: str | None = None
    """The id of an instruction that is let through whatever the rest says."""

    def clauses(self) -> Iterator[ColumnElement[bool]]:
        clauses = list(self._narrowing())
        if clauses and self.also:
            clauses = [or_(and_(*clauses), INSTRUCTION.c.id == self.also)]
        return iter(clauses)

    def _narrowing(self) -> Iterator[ColumnElement[bool]]:
        if self.ids:
            yield INSTRUCTION.c.id.in_(self.ids)
        if self.tasks:
            yield INSTRUCTION.c.task.in_(self.tasks)
        if self.statuses:
            yield INSTRUCTION.c.status.in_(self.statuses)
        if not self.starter:
            yield ~INSTRUCTION.c.starter
        if self.sharded:
            yield INSTRUCTION.c.shard_count > 0
        if self.warned:
            yield INSTRUCTION.c.warnings > 0
        if self.disputed:
            yield or_(INSTRUCTION.c.status == "disputed", INSTRUCTION.c.conflict)
        if self.awaiting:
            yield INSTRUCTION.c.status.in_(("pending", "unsharded"))
            yield ~reviewed_by(self.viewer)
        if self.mine:
            yield worked_on_by(self.viewer)
        if self.text:
            yield mentions(self.text)


EVERY_INSTRUCTION = InstructionFilter()


class Instructions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, instruction_id: str, revision_id: str | None = None) -> Instruction:
        """The instruction as of a revision, by default the newest."""
        with self._database.read() as connection:
            return load_instruction(connection, instruction_id, revision_id)

    def page(
        self,
        where: InstructionFilter = EVERY_INSTRUCTION,
        *,
        after: int | None = None,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[InstructionEntry]:
        """Entries in order of arrival: the first after, or the last before, a given `seq`."""
        query = _entries(where.viewer).where(*where.clauses()).limit(limit)
        if before is None:
            query = query.where(INSTRUCTION.c.seq > (after or 0)).order_by(INSTRUCTION.c.seq)
        else:
            query = query.where(INSTRUCTION.c.seq < before).order_by(INSTRUCTION.c.seq.desc())
        with self._database.read() as connection:
            return sorted(map(InstructionEntry._make, connection.execute(query)))

    def entry(self, instruction_id: str) -> InstructionEntry | None:
        return next(iter(self.page(InstructionFilter(ids=[instruction_id]))), None)

    def each(self, where: InstructionFilter = EVERY_INSTRUCTION) -> Iterator[Instruction]:
        return (self.get(entry.id) for entry in self.page(where))

    def counts(self, where: InstructionFilter = EVERY_INSTRUCTION) -> dict[Status, int]:
        query = select(INSTRUCTION.c.status, func.count()).where(*where.clauses())
        with self._database.read() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by("status"))}

    def tasks(self) -> list[str]:
        with self._database.read() as connection:
            return sorted(connection.scalars(select(INSTRUCTION.c.task).distinct()))

    def revisions(self, instruction_id: str) -> list[Revision]:
        with self._database.read() as connection:
            return load_revisions(connection, instruction_id)

    def reviews(self, instruction_id: str) -> list[Review]:
        """Every review of any revision, oldest first."""
        with self._database.read() as connection:
            return load_reviews(connection, instruction_id)

    def reviews_in_force(self, instruction: Instruction) -> list[Review]:
        return history.reviews_in_force(
            self.reviews(instruction.id), self.revisions(instruction.id), instruction.revision
        )

    def create(self, task: str, task_id: str, fields: Record, author: str) -> Instruction:
        """An instruction that a person typed in, with no shards yet."""
        from storage.linking import relink  # It imports this module.

        fields = {"task_id": task_id, "task": task, **fields}
        instruction_id = identity(task, task_id, fields)
        taken = select(INSTRUCTION.c.id).where(INSTRUCTION.c.link_key == link_key(task_id))
        with self._database.write() as connection:
            if connection.execute(taken).first():
                raise LicError(
                    f"The study already has an instruction {task_id}. Choose another id."
                )
            add_instruction(connection, instruction_id, task, task_id, fields, f"typed by {author}")
            add_revision(connection, instruction_id, fields, Revision(action="type", author=author))
            relink(connection, [link_key(task_id)])
            return load_instruction(connection, instruction_id)

    def revise(
        self,
        seen: Instruction,
        shards: Sequence[Shard],
        action: str,
        author: str,
        settles: str | None = None,
    ) -> Instruction:
        """Add a revision on top of the one that its author saw, even if newer ones exist."""
        with self._database.write() as connection:
            revision = Revision(
                parent=seen.revision.id,
                settles=settles or history.twin(load_revisions(connection, seen.id), seen.revision),
                shards=tuple(shards),
                action=action,
                author=author,
            )
            add_revision(connection, seen.id, seen.fields, revision)
            return load_instruction(connection, seen.id, revision.id)

    def undo(self, seen: Instruction, author: str) -> Instruction | None:
        """None where there is nothing to undo."""
        target = history.steps(self.revisions(seen.id), seen.revision.id).undo
        return self.restore(seen, target, author, "undo") if target else None

    def redo(self, seen: Instruction, author: str) -> Instruction | None:
        target = history.steps(self.revisions(seen.id), seen.revision.id).redo
        return self.restore(seen, target, author, "redo") if target else None

    def restore(
        self, seen: Instruction, target: Revision, author: str, action: str = "restore"
    ) -> Instruction:
        """A new revision with the content of an earlier one."""
        fields = self.get(seen.id, target.id).fields
        return self.revise(seen.but(fields=fields), target.shards, action, author)

    def settle(self, chosen: Instruction, rivals: Sequence[Revision], author: str) -> Instruction:
        """Go on from `chosen` and close the rivals that its author saw. All stay in the history."""
        parent = chosen.revision.id
        with self._database.write() as connection:
            # A revision has room for one rival, so several are closed by a chain.
            for rival in (rival for rival in rivals if rival.id != chosen.revision.id):
                revision = Revision(
                    parent=parent,
                    settles=rival.id,
                    shards=chosen.shards,
                    action="settle",
                    author=author,
                )
                add_revision(connection, chosen.id, chosen.fields, revision)
                parent = revision.id
            return load_instruction(connection, chosen.id)

    def review(self, instruction_id: str, review: Review) -> Instruction:
        with self._database.write() as connection:
            connection.execute(insert(REVIEW), review.model_dump())
            refresh_instruction(connection, instruction_id)
            return load_instruction(connection, instruction_id)


def _entries(viewer: str) -> Select[Any]:
    columns = (INSTRUCTION.c[name] for name in InstructionEntry._fields[:-1])
    return select(*columns, reviewed_by(viewer) if viewer else false())


def identity(task: str, task_id: str, fields: Record, variant: int = 0) -> str:
    """`variant` tells apart records of one file that differ but share the other three."""
    return digest([task, task_id, stated_original(fields), variant])


def to_record(fields: Record, shards: Sequence[Shard]) -> Record:
    return {**fields, "shards": write_shards(shards)}


def add_instruction(
    connection: Connection,
    instruction_id: str,
    task: str,
    task_id: str,
    fields: Record,
    source: str,
    starter: bool = False,
) -> None:
    """Must be followed by `add_revision` in the same transaction."""
    original = " ".join(stated_original(fields).split())
    row = {
        "id": instruction_id,
        "task": task,
        "task_id": task_id,
        "link_key": link_key(task_id),
        "original_digest": digest([task, original]) if original else "",
        "source": source,
        "starter": starter,
    }
    connection.execute(
        insert(INSTRUCTION), row | {"head_id": "", "status": "unsharded", "shard_count": 0}
    )


def add_revision(
    connection: Connection, instruction_id: str, fields: Record, revision: Revision
) -> None:
    fields_id = digest(fields)
    connection.execute(
        insert(FIELDS).prefix_with("OR IGNORE"),
        {"id": fields_id, "original": stated_original(fields), "body": fields},
    )
    row = revision.model_dump(exclude={"number", "shards"}) | {
        "instruction_id": instruction_id,
        "fields_id": fields_id,
        "content": digest(to_record(fields, revision.shards)),
        "shards": [dict(shard) for shard in revision.shards],
    }
    connection.execute(insert(REVISION), row)
    refresh_instruction(connection, instruction_id)


def refresh_instruction(connection: Connection, instruction_id: str) -> None:
    """Work out the derived columns again."""
    revisions = load_revisions(connection, instruction_id)
    head = history.leaves(revisions)[-1]
    in_force = history.reviews_in_force(load_reviews(connection, instruction_id), revisions, head)
    derived = {
        "head_id": head.id,
        "status": history.status(head, in_force, reviews_needed(connection)),
        "shard_count": len(head.shards),
        "conflict": bool(history.rivals(revisions)),
        "warnings": case((INSTRUCTION.c.head_id == head.id, INSTRUCTION.c.warnings)),
    }
    row = update(INSTRUCTION).where(INSTRUCTION.c.id == instruction_id)
    connection.execute(row.values(derived))


def load_instruction(
    connection: Connection, instruction_id: str, revision_id: str | None = None
) -> Instruction:
    row = connection.execute(select(INSTRUCTION).where(INSTRUCTION.c.id == instruction_id)).first()
    if row is None:
        raise LicError(f"The study has no instruction with the id {instruction_id}.")
    wanted = revision_id or row.head_id
    revision = next(r for r in load_revisions(connection, instruction_id) if r.id == wanted)
    fields: Any = connection.scalar(
        select(FIELDS.c.body).join(REVISION).where(REVISION.c.id == wanted)
    )
    return Instruction(
        id=row.id,
        task=row.task,
        task_id=row.task_id,
        original=get_task(row.task).original(fields),
        fields=fields,
        revision=revision,
        status=row.status,
        starter=row.starter,
    )


def load_revisions(connection: Connection, instruction_id: str) -> list[Revision]:
    query = select(REVISION).where(REVISION.c.instruction_id == instruction_id)
    rows = connection.execute(query.order_by(REVISION.c.at, REVISION.c.id)).mappings()
    return [Revision.model_validate({**row, "number": n}) for n, row in enumerate(rows, 1)]


def load_reviews(connection: Connection, instruction_id: str) -> list[Review]:
    query = select(REVIEW).join(REVISION).where(REVISION.c.instruction_id == instruction_id)
    rows = connection.execute(query.order_by(REVIEW.c.at, REVIEW.c.id)).mappings()
    return [Review.model_validate(dict(row)) for row in rows]
