"""P5: what a shard says and the original does not."""

from collections.abc import Iterator

from sharding.curation.checks.comparison import Comparison
from sharding.curation.checks.finding import Finding, briefly, quote


def findings(both: Comparison) -> Iterator[Finding]:
    for shard, said in both.said:
        for token in said.numbers + said.names:
            if token.key not in both.original.keys:
                message = f"{quote(token.text)} is not in the original."
                brief = briefly("{} is new", token.text)
                yield Finding("P5", shard.id, "warning", message, brief, shard_span=token.span)
