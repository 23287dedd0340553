"""P3: shards that lean on their order or on another shard."""

from collections.abc import Iterator

from sharding.curation.checks.comparison import Comparison
from sharding.curation.checks.finding import Finding, briefly, quote


def findings(both: Comparison) -> Iterator[Finding]:
    for shard, said in both.said[1:]:
        for token in said.tokens[:2]:
            if token.word in ("then", "next", "finally"):
                message = f"{quote(token.text)} leans on the order of the shards."
                brief = briefly("{} needs order", token.text)
                yield Finding("P3", shard.id, "warning", message, brief, shard_span=token.span)
