"""Evidence for the five properties that needs no model. Findings advise; a person decides."""

from collections.abc import Sequence

from sharding.curation.checks import any_order, documents, information, intent, one_fact, wording
from sharding.curation.checks.comparison import Comparison
from sharding.curation.checks.diff import word_diff
from sharding.curation.checks.finding import Finding
from sharding.instruction import Instruction, Shard
from sharding.tasks import get_task

__all__ = ["Finding", "check", "word_diff"]


def check(instruction: Instruction, shards: Sequence[Shard] | None = None) -> list[Finding]:
    """Findings by property, warnings first. `shards` stand in for the instruction's own."""
    shards = instruction.shards if shards is None else shards
    if not shards:
        return []
    task = get_task(instruction.task)
    if task.scripted:
        found = list(documents.findings(instruction, shards))
    else:
        both = Comparison(instruction, shards, task)
        found = [
            finding
            for module in (information, intent, any_order, one_fact, wording)
            for finding in module.findings(both)
        ]
    return sorted(dict.fromkeys(found), key=lambda f: (f.property, f.severity != "warning"))
