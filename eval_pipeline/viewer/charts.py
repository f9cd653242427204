"""Where values lie in a small chart, in hundredths of its width and height."""

from collections.abc import Sequence
from typing import NamedTuple

_MARGIN = 6


class Point(NamedTuple):
    value: float | None
    interval: Sequence[float] | None
    label: str
    is_bad: bool = False
    run_id: str | None = None


class Mark(NamedTuple):
    point: Point
    x: float
    y: float
    ends: list[float]


class Chart(NamedTuple):
    marks: list[Mark]
    low: float
    high: float


def chart_of(points: Sequence[Point]) -> Chart | None:
    """Oldest first, evenly spaced. A point with no value leaves its place empty."""
    known = [(n, point, point.value) for n, point in enumerate(points) if point.value is not None]
    if not known:
        return None
    figures = [each for _, point, value in known for each in (value, *(point.interval or ()))]
    low, high = min(figures), max(figures)

    def height(value: float) -> float:
        return 100 - place(value, low, high, _MARGIN)

    marks = [
        Mark(p, place(n, -0.5, len(points) - 0.5), height(v), [*map(height, p.interval or ())])
        for n, p, v in known
    ]
    return Chart(marks, low, high)


def place(value: float, low: float, high: float, margin: float = 0) -> float:
    share = min(max((value - low) / (high - low), 0), 1) if high > low else 0.5
    return round(margin + share * (100 - 2 * margin), 2)
