"""Corrected performance across assistants, where a sample is too thin for each on its own."""

from collections import defaultdict
from collections.abc import Sequence

from sharding.analysis.audit_stats import audit_stats
from sharding.analysis.audit_types import Audited, AuditStats, Group, Performance
from sharding.analysis.corrected import correct, differences


class SampleStats(AuditStats):
    pooled: tuple[Performance, ...]
    """One for each task and mode that has several cells, unless that is the whole population."""


def sample_stats(audited: Sequence[Audited], groups: Sequence[Group]) -> SampleStats:
    pools: dict[tuple[str, str], list[Group]] = defaultdict(list)
    for group in groups:
        pools[group.task, group.mode].append(group)
    sample = differences(audited)
    pooled = tuple(
        correct(sample, pool).but(task=task, mode=mode)
        for (task, mode), pool in sorted(pools.items())
        if 1 < len(pool) < len(groups)
    )
    return SampleStats(**dict(audit_stats(audited, groups)), pooled=pooled)
