"""How much of FULL a figure has lost, as a mark and as a shade."""

from textual.content import Content

from sharding.analysis.report_tables import DAGGER, DROPS, shade_of

MUTED = "$foreground 70%"
_SHADES = (
    (" ", ""),
    ("▁", "on $error 10%"),
    ("▂", "on $error 22%"),
    ("▄", "on $error 34%"),
    ("▆", "on $error 47%"),
    ("█", "on $error 60%"),
)
"""Translucent, so that they suit any theme."""


def shade(retention: float | None) -> tuple[str, str]:
    """The mark and the style."""
    return _SHADES[0 if retention is None else shade_of(retention)]


def aligned(figure: str) -> str:
    """A dagger hangs in the margin, so that the decimal points stay in line."""
    return f"{figure if figure.endswith(DAGGER) else figure + ' ':>6}"


def marked(mark: str, figure: str) -> Content:
    return Content.assemble((mark, "$text-error"), aligned(figure))


def legend(*, corrected: bool) -> Content:
    steps = (
        marked(mark, f"{least}%+").stylize_before(f"$text {style}")
        for least, (mark, style) in zip(DROPS, _SHADES[1:], strict=True)
    )
    if corrected:
        return Content.assemble(f"{DAGGER} not corrected", (" · lost from FULL ", MUTED), *steps)
    return Content.assemble(("performance lost from FULL ", MUTED), *steps)
