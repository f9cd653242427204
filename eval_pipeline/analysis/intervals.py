"""How far a mean may be from that of all the rows like these."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.tally import Numbers, Tally

CONFIDENCE = 0.95

# With this many clusters, an open end is put twice as far from the mean as anything seen.
_FEW_CLUSTERS = 15


class Interval(NamedTuple):
    low: float
    high: float


def by_cluster(
    values: Numbers, clusters: NDArray[Any], weights: Numbers | None = None
) -> tuple[Numbers, Numbers]:
    """Each cluster's sum and size. With weights, the sizes still add up to the number of rows."""
    _, which = np.unique(clusters, return_inverse=True)
    if weights is not None and len(weights):
        weights = weights / weights.mean()
        values = values * weights
    return np.bincount(which, values).astype(float), np.bincount(which, weights).astype(float)


def standard_error(
    values: Numbers, clusters: NDArray[Any], weights: Numbers | None = None
) -> float | None:
    """Of the mean, with clusters as the independent units. One cluster has none."""
    sums, sizes = by_cluster(values, clusters, weights)
    if (count := len(sums)) < 2:
        return None
    spread = ((sums - np.average(values, weights=weights) * sizes) ** 2).sum()
    return math.sqrt(spread * count / (count - 1)) / len(values)


def mean_interval(
    values: Numbers,
    clusters: NDArray[Any],
    scale: tuple[float, float],
    confidence: float = CONFIDENCE,
    weights: Numbers | None = None,
) -> Interval:
    """Agresti and Coull's interval, carried over to clusters and to any scale.

    A few made-up clusters at each end of the scale stand for what a small sample has not shown.
    One cluster says nothing of the others, so its interval is the whole scale, even if endless.
    """
    sums, sizes = by_cluster(values, clusters, weights)
    if len(sums) < 2:
        return Interval(float(scale[0]), float(scale[1]))
    z, mean = NormalDist().inv_cdf((1 + confidence) / 2), float(np.average(values, weights=weights))
    ends = np.array(_ends(sums / sizes, mean, scale))
    added, size = z * z / 2, (sizes**2).sum() / sizes.sum()
    rows = sizes.sum() + 2 * added * size
    centre = (sums.sum() + added * size * ends.sum()) / rows
    spread = ((sums - centre * sizes) ** 2).sum() + added * size**2 * ((ends - centre) ** 2).sum()
    # Few clusters tell their own spread poorly. Rows that stand alone are left as they were.
    widening = students_factor(z, len(values) / size) / students_factor(z, len(values))
    margin = widening * z * math.sqrt(spread) / rows
    low, high = min(centre - margin, mean), max(centre + margin, mean)
    return Interval(float(max(low, scale[0])), float(min(high, scale[1])))


def interval_of(tally: Tally) -> Interval | None:
    """Of the known rows' mean. None where they are too few to bound it."""
    known = tally.known
    interval = mean_interval(
        tally.numbers[known], tally.clusters[known], tally.scale, weights=tally.weights
    )
    return interval if known.any() and math.isfinite(interval.high - interval.low) else None


def students_factor(z: float, count: float) -> float:
    """About how much larger Student's t is than z: the first term of Fisher's expansion."""
    return 1 + (z * z + 1) / (4 * count)


def _ends(means: Numbers, mean: float, scale: tuple[float, float]) -> tuple[float, float]:
    """Where a scale has no bound, one is put beyond the clusters seen: the fewer, the farther.

    So a long tail pulls the interval its way, as a sample mostly falls short of one.
    """
    least, most = float(means.min()), float(means.max())
    if math.isclose(least, most):
        low, high = mean - (abs(mean) or 1), mean + (abs(mean) or 1)
    else:
        stretch = 1 + _FEW_CLUSTERS / len(means)
        low, high = mean - stretch * (mean - least), mean + stretch * (most - mean)
    return low if math.isinf(scale[0]) else scale[0], high if math.isinf(scale[1]) else scale[1]
