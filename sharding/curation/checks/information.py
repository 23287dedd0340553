"""P1: what the original says and no shard does."""

from collections.abc import Iterator

from sharding.curation.checks.comparison import Comparison
from sharding.curation.checks.finding import Finding, briefly, quote


def findings(both: Comparison) -> Iterator[Finding]:
    for token in both.original.numbers + both.original.names:
        if token.key not in both.keys:
            message = f"{quote(token.text)} is in no shard."
            yield Finding(
                "P1", None, "warning", message, briefly("{} is lost", token.text), token.span
            )
