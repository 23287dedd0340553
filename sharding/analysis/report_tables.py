"""A report laid out and worded, the same for the screen, the command and the exports."""

from typing import NamedTuple

from sharding.analysis.report_types import Cell, Counts, Report, Row


class Line(NamedTuple):
    row: Row
    pooled: bool
    cells: list[Cell | None]
    """One for each column."""
    figures: list[str]
    retention: list[str]

    @property
    def name(self) -> str:
        return self.row.assistant + (f" ({self.row.setting})" if self.row.setting else "")


class MainTable(NamedTuple):
    columns: list[tuple[str, str]]
    """Mode and task, of those that any row has."""
    retention_modes: list[str]
    lines: list[Line]


def main_table(report: Report, metric: str = "performance") -> MainTable:
    """Models × modes × tasks, then each mode's overall retention."""
    at = {(cell.row, cell.mode, cell.task): cell for cell in (*report.cells, *report.pooled)}
    used = {(mode, task) for _, mode, task in at}
    columns = [(m, t) for m in report.modes for t in report.tasks if (m, t) in used]
    compared = [m for m in report.modes if any(m in row.retention for row in report.rows)]
    lines = []
    for row in (*report.rows, *report.pooled_rows):
        cells = [at.get((row.id, mode, task)) for mode, task in columns]
        figures = ["" if cell is None else figure(getattr(cell, metric)) for cell in cells]
        kept = [figure(row.retention[m].value) if m in row.retention else "" for m in compared]
        lines.append(Line(row, row in report.pooled_rows, cells, figures, kept))
    return MainTable(columns, compared, lines)


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.1f}"


def counts_line(counts: Counts) -> str:
    shown = ((name, n) for name, n in counts if n or name == "finished")
    return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in shown)
