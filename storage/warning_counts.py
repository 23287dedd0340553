"""Keeping each instruction's count of warnings, so that the queue can filter on it in SQL."""

from sqlalchemy import select, update

from storage.database import Database
from storage.instructions import INSTRUCTION, InstructionFilter, load_instruction


def count_warnings(database: Database, where: InstructionFilter, limit: int = 40) -> int:
    """Run the checks on some instructions that lack a count. Returns how many; 0 when done."""
    from sharding.curation.checks import check

    unchecked = select(INSTRUCTION.c.id).where(INSTRUCTION.c.warnings.is_(None), *where.clauses())
    with database.read() as connection:
        ids = connection.scalars(unchecked.order_by(INSTRUCTION.c.seq).limit(limit)).all()
        instructions = [load_instruction(connection, instruction_id) for instruction_id in ids]
    counts = [
        sum(finding.severity == "warning" for finding in check(one)) if one.shards else 0
        for one in instructions
    ]
    if instructions:
        with database.write() as connection:
            for one, count in zip(instructions, counts, strict=True):
                # An edit made during the checks leaves the row unchecked.
                unchanged = (INSTRUCTION.c.id == one.id, INSTRUCTION.c.head_id == one.revision.id)
                connection.execute(update(INSTRUCTION).where(*unchanged), {"warnings": count})
    return len(instructions)
