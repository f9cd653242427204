"""A window's weighted mean, and whether it differs from another's by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.intervals import by_cluster
from eval_pipeline.analysis.tally import Numbers


class Weighted(NamedTuple):
    values: Numbers
    weights: Numbers
    """How many traces each row stands for."""
    clusters: NDArray[Any]


@dataclass(frozen=True, slots=True)
class Level:
    mean: float
    variance: float
    size: float
    """How many independent rows of equal weight would tell as much."""
    is_rate: bool

    @classmethod
    def of(cls, rows: Weighted) -> "Level":
        values, shares = rows.values, rows.weights / rows.weights.sum()
        mean = float(np.clip(np.average(values, weights=shares), values.min(), values.max()))
        variance = float(np.average((values - mean) ** 2, weights=shares))
        noise = float((by_cluster(shares * (values - mean), rows.clusters)[0] ** 2).sum())
        size = min(1 / float((shares**2).sum()), variance / noise if noise else math.inf)
        return cls(mean, variance, size, bool(((values == 0) | (values == 1)).all()))

    @classmethod
    def pooled(cls, levels: Sequence["Level"]) -> "Level":
        size = sum(level.size for level in levels)
        mean = sum(level.size * level.mean for level in levels) / size
        spread = sum(level.size * (level.variance + (level.mean - mean) ** 2) for level in levels)
        return cls(mean, spread / size, size, all(level.is_rate for level in levels))

    @property
    def noise(self) -> float:
        """The variance of the mean."""
        return self.variance / self.size


def surprise(one: Level, other: Level) -> float:
    """How far apart the means are, as a normal deviate."""
    if math.isclose(one.mean, other.mean, rel_tol=1e-9):
        return 0
    if one.is_rate and other.is_rate:
        return _of_proportions(one, other)
    noise = one.noise + other.noise
    return abs(one.mean - other.mean) / math.sqrt(noise) if noise else math.inf


def _of_proportions(one: Level, other: Level) -> float:
    """The likelihood-ratio test, which holds for rare events where the z test does not.

    One row is first moved towards no difference, so that a single row never makes one.
    """
    ones = np.array([one.mean * one.size, other.mean * other.size])
    sizes = np.array([one.size, other.size])
    seen = np.array([ones, sizes - ones])
    expected = np.outer(seen.sum(axis=1), sizes) / sizes.sum()
    seen += np.clip(expected - seen, -1, 1)
    given = seen > 0
    return math.sqrt(max(0, 2 * (seen[given] * np.log(seen[given] / expected[given])).sum()))
