"""Every row of one metric, accounted for."""

import math
from collections import Counter
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.aggregates import AGGREGATES, Aggregate
from eval_pipeline.analysis.counts import UNBOUNDED
from eval_pipeline.records import State

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

_STATES = list(State)


@dataclass
class Tally:
    """Each array has an entry for each row, in input order. A session's score is one row."""

    positions: NDArray[np.int64]
    states: NDArray[np.int8]
    """Each row's State, as its place in that enum."""
    scores: Numbers
    """NaN where the scorer gave no number."""
    passed: NDArray[np.int8]
    """1 or 0, or -1 where no rule says."""
    in_scope: Mask
    clusters: NDArray[np.uint64]
    """Equal for rows that are not independent."""
    repeats: NDArray[np.int32]
    ids: NDArray[Any] | None = None
    """The items' ids, if they were asked for."""
    rows: NDArray[np.uint64] | None = None
    """Equal for the repeats of one row. None if there are no repeats."""
    rates: Numbers | None = None
    """Of watched traces, the chance that each had of being sampled. NaN where it had no turn."""
    scale: tuple[float, float] = UNBOUNDED
    higher_is_better: bool = True
    is_binary: bool = False
    """Is each score a yes or a no, or a label that passes or fails?"""

    def only(self, chosen: Mask | NDArray[np.intp]) -> Self:
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        cut: dict[str, Any] = {n: v[chosen] for n, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, **cut)

    def are(self, *states: State) -> Mask:
        return np.array([state in states for state in _STATES])[self.states]

    @cached_property
    def counts(self) -> Counter[State]:
        return Counter(dict(zip(_STATES, np.bincount(self.states).tolist(), strict=False)))

    @cached_property
    def numbers(self) -> Numbers:
        """What each row adds to the metric: where the app failed, the scale's worst. Else NaN."""
        worst = self.scale[0 if self.higher_is_better else 1]
        failed = np.where(self.are(State.APP_FAILED) & math.isfinite(worst), worst, math.nan)
        return np.where(self.are(State.SCORED), self.scores, failed)

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.numbers)

    @cached_property
    def applies(self) -> Mask:
        """The rows that count in a gate, whether or not they are known."""
        return ~self.are(State.SKIPPED, State.NOT_SAMPLED)

    @property
    def weights(self) -> Numbers | None:
        """How many traces each known row stands for. None where nothing was sampled by rate."""
        return None if self.rates is None else 1 / self.rates[self.known]

    @property
    def mean(self) -> float | None:
        known = self.numbers[self.known]
        return float(np.average(known, weights=self.weights)) if len(known) else None

    @property
    def applicable(self) -> int:
        return int(self.applies.sum())

    @property
    def unknown(self) -> int:
        return self.applicable - int(self.known.sum())

    def with_unknowns_at(self, end: float) -> Numbers:
        """The numbers of the rows that apply."""
        return np.where(self.known, self.numbers, end)[self.applies]

    @property
    def failing(self) -> int:
        return int((self.are(State.SCORED) & (self.passed == 0)).sum())

    @property
    def unruled(self) -> int:
        """Scored rows of which no rule says whether they pass."""
        return int((self.are(State.SCORED) & (self.passed < 0)).sum())

    @property
    def coverage(self) -> float:
        meant = int((self.in_scope & ~self.are(State.NOT_SAMPLED)).sum())
        return self.applicable / meant if meant else 0.0

    def aggregate(self, function: Aggregate) -> float | None:
        """None where there is nothing to aggregate."""
        if not self.known.any():
            return None
        is_weighed = function is AGGREGATES["mean"] and self.rates is not None
        values = self.numbers[self.known].tolist()
        result = float(np.average(values, weights=self.weights) if is_weighed else function(values))
        if not math.isfinite(result):
            raise ValueError(f"the result is {result}")
        return result
