"""The names under which `storage.samples` imports an audit's statistics."""

from sharding.analysis.audit_stats import audit_stats as sample_stats
from sharding.analysis.audit_types import AuditStats as SampleStats

__all__ = ["SampleStats", "sample_stats"]
