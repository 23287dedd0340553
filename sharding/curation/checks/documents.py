"""The checks that make sense where shards are documents, sent in order."""

from collections.abc import Iterator, Sequence

from sharding.curation.checks.finding import Finding
from sharding.instruction import Instruction, Shard


def findings(instruction: Instruction, shards: Sequence[Shard]) -> Iterator[Finding]:
    for shard in shards:
        if shard.blank:
            yield Finding("P4", shard.id, "warning", "The shard is empty.", "empty shard")
