"""How much of FULL a figure has lost, as a mark and as a shade."""

from textual.content import Content

from sharding.analysis.audit_types import Estimate

MUTED = "$foreground 70%"
_STEPS = ((10, "▂", 18), (25, "▄", 32), (40, "▆", 46), (60, "█", 60))
"""From this percentage lost: the mark, and the strength of the shade."""


def shade(retention: Estimate | None) -> tuple[str, str]:
    """The mark and the style. Shades are translucent, so that they suit any theme."""
    lost = 0.0 if retention is None else 100 - round(retention.value, 1)
    for least, mark, strength in reversed(_STEPS):
        if lost >= least:
            return mark, f"on $error {strength}%"
    return " ", ""


def marked(mark: str, figure: str) -> Content:
    return Content.assemble((mark, "$text-error"), f"{figure:>5} ")


def legend() -> Content:
    steps = (
        marked(mark, f"{least}%+").stylize_before(f"$text on $error {n}%")
        for least, mark, n in _STEPS
    )
    return Content.assemble(("performance lost from FULL ", MUTED), *steps)
