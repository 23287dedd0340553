"""P4: a shard with several facts, and shards that say the same."""

from collections.abc import Iterator

from sharding.curation.checks.comparison import Comparison
from sharding.curation.checks.finding import Finding, quote


def findings(both: Comparison) -> Iterator[Finding]:
    for shard, said in both.said:
        if len(said.sentences) > 1:
            at = said.sentences[1][0].span[0]
            message = (
                f"It seems to hold several facts. Split it before {quote(said.text[at:], 40)}."
            )
            yield Finding("P4", shard.id, "warning", message, "several facts", split_at=at)
