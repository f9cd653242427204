"""How far a mean may be from that of all the rows like these."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.tally import Numbers

CONFIDENCE = 0.95


class Interval(NamedTuple):
    low: float
    high: float


def by_cluster(values: Numbers, clusters: NDArray[Any]) -> tuple[Numbers, Numbers]:
    """Each cluster's sum and size."""
    _, which = np.unique(clusters, return_inverse=True)
    return np.bincount(which, values).astype(float), np.bincount(which).astype(float)


def mean_interval(
    values: Numbers,
    clusters: NDArray[Any],
    scale: tuple[float, float],
    confidence: float = CONFIDENCE,
) -> Interval:
    """Agresti and Coull's interval, carried over to clusters and to any scale.

    A few made-up clusters at each end of the scale stand for what a small sample has not shown.
    """
    sums, sizes = by_cluster(values, clusters)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    ends = np.array(_ends(values, scale))
    added, size = z * z / 2, (sizes @ sizes) / sizes.sum()
    rows = sizes.sum() + 2 * added * size
    centre = (sums.sum() + added * size * ends.sum()) / rows
    spread = ((sums - centre * sizes) ** 2).sum() + added * size**2 * ((ends - centre) ** 2).sum()
    margin, mean = z * math.sqrt(spread) / rows, values.mean()
    low, high = min(centre - margin, mean), max(centre + margin, mean)
    return Interval(float(max(low, scale[0])), float(min(high, scale[1])))


def _ends(values: Numbers, scale: tuple[float, float]) -> tuple[float, float]:
    """Where a scale has no bound, what was seen stands in for one."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        low, high = low - (abs(low) or 1), high + (abs(high) or 1)
    return low if math.isinf(scale[0]) else scale[0], high if math.isinf(scale[1]) else scale[1]
