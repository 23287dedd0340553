"""Reads what the plots need from a study."""

from collections.abc import Callable

from sharding.analysis.charts.chart import Chart
from sharding.analysis.report_types import Results
from storage.study import Study


def charts(
    study: Study,
    results: Results,
    *,
    assistant: str | None = None,
    task: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Chart]:
    """Every plot of `results`. It blocks, and reports (conversations read, in all)."""
    return []
