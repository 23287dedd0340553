"""P2: a first shard that is a detail, while another holds the goal."""

from collections.abc import Iterator

from sharding.curation.checks.comparison import Comparison
from sharding.curation.checks.finding import Finding


def findings(both: Comparison) -> Iterator[Finding]:
    asking = [shard for shard, said in both.said if "?" in said.text]
    if asking and asking[0] is not (first := both.said[0][0]):
        message = f"The first shard reads as a detail, and shard {asking[0].id} as the goal."
        yield Finding(
            "P2", first.id, "warning", message, "the goal comes later", better_first=asking[0].id
        )
