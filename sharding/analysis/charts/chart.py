"""A plot as plain numbers, whatever draws it."""

from collections.abc import Iterable
from typing import Literal

from sharding.value import Value

Kind = Literal["bars", "lines", "stacked"]
Point = tuple[float | None, int]
"""A value, and how many observations stand behind it."""


class Series(Value):
    name: str
    values: tuple[float | None, ...]
    """One for each category; None where there is nothing to measure, or it is unknown."""
    counts: tuple[int, ...]
    """How many observations stand behind each value. The caption says of what."""


class Chart(Value):
    id: str
    title: str
    caption: str
    x_label: str
    """What the categories are."""
    y_label: str
    """What the values are, with their unit."""
    categories: tuple[str, ...] = ()
    series: tuple[Series, ...] = ()
    kind: Kind = "bars"
    empty: str = ""
    """Why there is no data and how to get some. Blank where there is data."""
    top: float | None = None
    """The end of the scale, where it has a natural one."""
    decimals: int = 1
    by_series: bool = False
    """Its bars are compared within a series, since the series' scales differ."""

    def shown(self, value: float | None) -> str:
        return "–" if value is None else f"{value:,.{self.decimals}f}"

    def filled(self, categories: Iterable[str], series: Iterable[Series], empty: str) -> "Chart":
        """With the series that have any value, or else with `empty`."""
        kept = tuple(s for s in series if any(value is not None for value in s.values))
        if not kept:
            return self.but(empty=empty)
        return self.but(categories=tuple(categories), series=kept)


def series_of(name: str, points: Iterable[Point]) -> Series:
    listed = list(points)
    return Series(name=name, values=tuple(p[0] for p in listed), counts=tuple(p[1] for p in listed))


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
