"""Bounds on a mean that hold however often they are looked at, and whenever the looking stops.

This is testing by betting (Waudby-Smith and Ramdas). A gambler bets, cluster after cluster, that
the mean is above some value. If it is not, the game is at best fair, and by Ville's inequality
the chance that the stake is ever multiplied by 40 is at most 1 in 40.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.deciding import Decision, describe_value, too_few_rows
from eval_pipeline.analysis.gates import Threshold
from eval_pipeline.analysis.intervals import CONFIDENCE, Interval
from eval_pipeline.analysis.tally import Mask, Numbers, Tally
from eval_pipeline.records import State, Verdict

_SHARES = np.geomspace(0.003, 0.95, 14)
"""The best share of one's wealth to bet depends on the true mean, so the stake is split."""
_NEAR_ZERO = 1e-12
_STEPS = 2**20

Draws = NDArray[np.intp]
"""For each row, its cluster's place in the random order."""


@dataclass(frozen=True)
class Evidence:
    """One entry a cluster. Its sums are of rows put on a scale from 0 to 1."""

    least: Numbers
    """With the unknown rows at 0."""
    most: Numbers
    """With the unknown rows at 1."""
    sizes: Numbers
    largest: int
    """The most rows that any cluster may have, seen or not. Each bet must survive that one."""
    scale: tuple[float, float]

    @classmethod
    def of(cls, tally: Tally, largest: int, draws: Draws | None = None, count: int = 0) -> Self:
        """Without `draws` the clusters are in no order, which matters only before the last."""
        if draws is None:
            draws = np.unique(tally.clusters, return_inverse=True)[1]
        (low, high), draws = tally.scale, draws[tally.applies]
        least, most = (
            np.bincount(draws, (tally.with_unknowns_at(end) - low) / (high - low), count)
            for end in tally.scale
        )
        sizes = np.bincount(draws, minlength=count).astype(float)
        return cls(least.astype(float), most.astype(float), sizes, largest, tally.scale)

    def sides(self, threshold: float, confidence: float) -> tuple[Mask, Mask]:
        """After each cluster: is the mean shown to be above the threshold? And below it?"""
        low, high = self.scale
        level = (threshold - low) / (high - low)
        return (
            self._wins(self.least, level, confidence),
            self._wins(self.sizes - self.most, 1 - level, confidence),
        )

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        """The means that the last cluster leaves standing."""
        low, high = self.scale
        above = self._highest_beaten(self.least, confidence)
        below = self._highest_beaten(self.sizes - self.most, confidence)
        return Interval(low + above * (high - low), high - below * (high - low))

    def _wins(self, sums: Numbers, level: float, confidence: float) -> Mask:
        gains, wealth = self._gains(sums, self.sizes, level), np.full(len(sums), -math.inf)
        for share in _SHARES:
            wealth = np.logaddexp(wealth, np.log1p(share * gains).cumsum())
        return wealth >= _goal(confidence)

    def _highest_beaten(self, sums: Numbers, confidence: float) -> float:
        kinds, counts = np.unique(sums + 1j * self.sizes, return_counts=True)

        def stands(step: int) -> bool:
            gains = self._gains(kinds.real, kinds.imag, step / _STEPS)
            wealth = np.logaddexp.reduce([np.log1p(share * gains) @ counts for share in _SHARES])
            return bool(wealth < _goal(confidence))

        return max(bisect_left(range(_STEPS), True, key=stands) - 1, 0) / _STEPS

    def _gains(self, sums: Numbers, sizes: Numbers, level: float) -> Numbers:
        """What a bet of 1 wins: never under -1, and 0 on average if the mean is `level`."""
        gains: Numbers = (sums / max(level, _NEAR_ZERO) - sizes) / np.maximum(
            sizes, max(self.largest, 1)
        )
        return gains


def decided_after(gate: Threshold, tally: Tally, largest: int, draws: Draws, count: int) -> Mask:
    """For each of the first `count` clusters, whether the gate is decided once it is in."""
    assert gate.confidence
    tally, draws = tally.only(draws < count), draws[draws < count]
    evidence = Evidence.of(tally, largest, draws, count)
    above, below = evidence.sides(gate.condition.threshold, gate.confidence)
    meant = np.bincount(draws[tally.in_scope & ~tally.are(State.NOT_SAMPLED)], minlength=count)
    coverage = evidence.sizes.cumsum() / np.maximum(meant.cumsum(), 1)
    decided: Mask = (above | below) & (coverage >= gate.min_coverage)
    return decided


def decide_sequential(gate: Threshold, tally: Tally, largest: int) -> Decision:
    assert gate.confidence
    mean = float(tally.numbers[tally.known].mean()) if tally.known.any() else None
    found = describe_value(mean, gate.condition, tally)
    if thin := too_few_rows(gate, tally, found):
        return thin
    evidence = Evidence.of(tally, largest)
    above, below = (side[-1] for side in evidence.sides(gate.condition.threshold, gate.confidence))
    verdict = Verdict.INCONCLUSIVE
    if above or below:
        verdict = Verdict.PASS if above == gate.condition.operator.startswith(">") else Verdict.FAIL
    low, high = evidence.interval(gate.confidence)
    return Decision(verdict, f"{found}, with a sequential interval of {low:.4g} to {high:.4g}")


def _goal(confidence: float) -> float:
    """The log of the wealth that decides, from 1 on each share. Each side has half the risk."""
    return math.log(len(_SHARES) * 2 / (1 - confidence))
