"""A metric among the rows that share a tag's value."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.intervals import interval_of
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.records import State


@dataclass(frozen=True, slots=True)
class Slice:
    metric: str
    tag: str
    value: str
    mean: float | None
    interval: tuple[float, ...] | None
    counts: dict[State, int]


def worst_first(
    metric: str, tally: Tally, tagged: Iterable[tuple[str, str, NDArray[np.int64]]]
) -> list[Slice]:
    """Those worse than the whole, then the rest, each by the best that its interval allows.

    So a slice comes first for being surely bad, and not for being small. `tagged` gives each tag
    and value with its rows' positions.
    """
    if (whole := tally.mean) is None:
        return []
    sign = 1 if tally.higher_is_better else -1

    def rank(each: Slice) -> tuple[float, ...]:
        if each.mean is None:
            return (2,)
        best = max(sign * end for end in each.interval) if each.interval else np.inf
        return sign * each.mean >= sign * whole, best, sign * each.mean

    slices = []
    for tag, value, positions in tagged:
        places = np.searchsorted(tally.positions, positions).clip(max=len(tally.positions) - 1)
        part = tally.only(places[tally.positions[places] == positions])
        if part.applicable:
            interval = tuple(ends) if (ends := interval_of(part)) else None
            slices.append(Slice(metric, tag, value, part.mean, interval, dict(+part.counts)))
    return sorted(slices, key=rank)
