"""One metric of two runs, lined up by item id."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.intervals import CONFIDENCE, Interval, mean_interval
from eval_pipeline.analysis.tally import Mask, Numbers, Tally
from eval_pipeline.records import State


@dataclass
class Side:
    """One run's part. Each array has an entry for each id of either run, over its repeats."""

    total: Numbers
    known: Numbers
    unknown: Numbers
    not_sampled: Numbers
    crashed: Mask
    present: Mask

    @classmethod
    def of(cls, tally: Tally, places: NDArray[np.intp], ids: int) -> "Side":
        def summed(values: NDArray[Any]) -> Numbers:
            return np.bincount(places, values, ids).astype(float)

        return cls(
            summed(np.where(tally.known, tally.numbers, 0)),
            summed(tally.known),
            summed(tally.applies & ~tally.known),
            summed(tally.are(State.NOT_SAMPLED)),
            summed(tally.are(State.APP_FAILED)) > 0,
            np.bincount(places, minlength=ids) > 0,
        )

    @property
    def applies(self) -> Mask:
        return self.known + self.unknown > 0

    def means(self, rows: Mask, unknown_at: float | None = None) -> Numbers:
        """Without `unknown_at`, of the repeats that are known."""
        total, known, unknown = self.total[rows], self.known[rows], self.unknown[rows]
        if unknown_at is None:
            return total / known
        return (total + np.where(unknown > 0, unknown_at, 0) * unknown) / (known + unknown)

    def doubting(self, rows: Mask) -> "Side":
        """With these rows, and their repeats that were not sampled, as unknown."""
        return replace(self, unknown=self.unknown + rows * np.maximum(self.not_sampled, 1))


@dataclass
class Pairs:
    ids: NDArray[Any]
    """In the candidate's order, and then those that only the baseline has."""
    clusters: NDArray[np.uint64]
    candidate: Side
    baseline: Side
    scale: tuple[float, float]
    higher_is_better: bool
    is_binary: bool

    @classmethod
    def of(cls, candidate: Tally, baseline: Tally) -> "Pairs":
        # A run in which nothing was scored has not shown its scale.
        shown = [t for t in (candidate, baseline) if t.counts[State.SCORED]] or [candidate]
        scale = min(t.scale[0] for t in shown), max(t.scale[1] for t in shown)
        ids, ours, theirs = _lined_up(candidate.ids, baseline.ids)
        clusters = np.zeros(len(ids), np.uint64)
        clusters[theirs] = baseline.clusters
        clusters[ours] = candidate.clusters
        return cls(
            ids,
            clusters,
            Side.of(replace(candidate, scale=scale), ours, len(ids)),
            Side.of(replace(baseline, scale=scale), theirs, len(ids)),
            scale,
            candidate.higher_is_better,
            all(t.is_binary for t in shown),
        )

    @property
    def span(self) -> float:
        return self.scale[1] - self.scale[0]

    @cached_property
    def known(self) -> Mask:
        """The ids that have a number in both runs."""
        return (self.candidate.known > 0) & (self.baseline.known > 0)

    @cached_property
    def applies(self) -> Mask:
        return self.candidate.applies & self.baseline.applies

    @property
    def unknown(self) -> Mask:
        return self.applies & (self.candidate.unknown + self.baseline.unknown > 0)

    @property
    def not_sampled(self) -> Mask:
        """In one run, while they count in the other."""
        ours, theirs = self.candidate, self.baseline
        return ((ours.not_sampled > 0) & theirs.applies) | ((theirs.not_sampled > 0) & ours.applies)

    @property
    def skipped(self) -> Mask:
        """In one run, while they count in the other."""
        ours, theirs = self.candidate, self.baseline
        in_one = ours.applies ^ theirs.applies
        return in_one & ours.present & theirs.present & ~self.not_sampled

    @cached_property
    def differences(self) -> Numbers:
        """Of the known ids: the candidate's less the baseline's."""
        return _less(self.candidate.means(self.known), self.baseline.means(self.known))

    def extreme(self, side: int) -> Numbers:
        """Of the ids that apply: the least (0) or the most (1) that each difference could be."""
        ours = self.candidate.means(self.applies, self.scale[side])
        return _less(ours, self.baseline.means(self.applies, self.scale[1 - side]))

    def interval(self, differences: Numbers, of: Mask, confidence: float = CONFIDENCE) -> Interval:
        return mean_interval(differences, self.clusters[of], (-self.span, self.span), confidence)

    def bound(self, side: int, confidence: float | None) -> float:
        """The least or the most that the mean difference could be, or its interval reach."""
        extreme = self.extreme(side)
        if confidence is None or math.isinf(extreme.mean()):
            return float(extreme.mean())
        return self.interval(extreme, self.applies, confidence)[side]


def _lined_up(ours: Any, theirs: Any) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]:
    """Each id once, and the place among those of each run's rows."""
    if np.array_equal(ours, theirs) and len(set(ours)) == len(ours):
        return ours, np.arange(len(ours)), np.arange(len(ours))
    both = np.concatenate([ours, theirs])
    first: dict[str, int] = {}
    seen_at = np.fromiter(map(first.setdefault, both, count()), np.intp, len(both))
    is_first = seen_at == np.arange(len(both))
    places = (np.cumsum(is_first) - 1)[seen_at]
    return both[is_first], places[: len(ours)], places[len(ours) :]


def _less(ours: Numbers, theirs: Numbers) -> Numbers:
    """The mean of three 0.7s is a hair under 0.7, and that is no change."""
    return np.where(np.isclose(ours, theirs, rtol=1e-12, atol=0), 0.0, ours - theirs)
