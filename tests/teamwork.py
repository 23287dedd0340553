"""Reviews and edits as colleagues would leave them in a study."""

from sharding.curation import edit
from sharding.instruction import PROPERTIES, Review
from tests.fakes import BAKERY, add_records


def bakeries(bench, count):
    return add_records(bench, *(BAKERY | {"task_id": f"bakery/{n + 1}"} for n in range(count)))


def review(bench, instruction, author, decision="accepted", fails=(), **more):
    verdicts = {name: name not in fails for name in PROPERTIES}
    given = Review(
        revision_id=instruction.revision.id,
        author=author,
        decision=decision,
        verdicts=verdicts,
        **more,
    )
    return bench.study.instructions.review(instruction.id, given)


def reword(bench, seen, author, text, action="edit"):
    return bench.study.instructions.revise(seen, edit.edit(seen.shards, 1, text), action, author)
