"""A plot as plain numbers, whatever draws it."""

from typing import Literal

from sharding.value import Value

Kind = Literal["bars", "lines", "stacked"]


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
