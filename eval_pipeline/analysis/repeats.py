"""How each row fared over its repeats."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eval_pipeline.analysis.counts import UNBOUNDED
from eval_pipeline.analysis.pass_rates import PassRate
from eval_pipeline.analysis.tally import Mask, Numbers, Tally
from eval_pipeline.records import State

_Counts = NDArray[np.int64]

_EVERY_K_UP_TO = 5


class FlakyRow(NamedTuple):
    metric: str
    item_id: str
    passes: int
    failures: int


@dataclass
class Repeats:
    """Each array has an entry for each row to which the metric applies."""

    firsts: _Counts
    """The place in the tally of the row's first repeat."""
    clusters: NDArray[np.uint64]
    passes: _Counts
    failures: _Counts
    unknown: _Counts

    @classmethod
    def of(cls, tally: Tally) -> "Repeats | None":
        """None if no row was repeated, or if nothing says which values pass."""
        if tally.rows is None or (passed := _passed(tally)) is None:
            return None
        places = np.flatnonzero(tally.applies)
        _, firsts, which = np.unique(tally.rows[places], return_index=True, return_inverse=True)
        if len(firsts) == len(places):
            return None
        counts = (np.bincount(which, passed[places] == n).astype(np.int64) for n in (1, 0, -1))
        return cls(places[firsts], tally.clusters[places[firsts]], *counts)

    @property
    def most(self) -> int:
        return int(self._totals.max())

    @property
    def flaky(self) -> Mask:
        return (self.passes > 0) & (self.failures > 0)

    def usual_rates(self) -> list[PassRate]:
        """The first few k, and the number of repeats that half of the repeated rows reach."""
        usual = int(np.median(self._totals[self._totals > 1]))
        ks = sorted({*range(1, min(usual, _EVERY_K_UP_TO) + 1), usual})
        return [PassRate(k, needs_all) for needs_all in (False, True) for k in ks]

    def known(self, rate: PassRate) -> tuple[Numbers, NDArray[np.uint64]]:
        """The rate and the cluster of each row with at least k known repeats."""
        known = self.passes + self.failures
        enough = known >= rate.k
        return _rates(rate, self.passes[enough], known[enough]), self.clusters[enough]

    def extremes(self, rate: PassRate) -> tuple[Numbers, Numbers]:
        """Each row's rate if its unknown repeats fail, and if they pass.

        What a row lacks of k repeats is unknown too.
        """
        totals = np.maximum(self._totals, rate.k)
        return _rates(rate, self.passes, totals), _rates(rate, totals - self.failures, totals)

    @property
    def _totals(self) -> _Counts:
        return self.passes + self.failures + self.unknown


def flaky_rows(metric: str, tally: Tally) -> list[FlakyRow]:
    """In input order. The tally needs its ids."""
    if tally.ids is None or (repeats := Repeats.of(tally)) is None:
        return []
    found = zip(
        *(a[repeats.flaky].tolist() for a in (repeats.firsts, repeats.passes, repeats.failures)),
        strict=True,
    )
    return [FlakyRow(metric, tally.ids[first], *counts) for first, *counts in sorted(found)]


def _passed(tally: Tally) -> NDArray[np.int8] | None:
    """1 or 0, or -1 where it is unknown. With no rule, values that are all 0 or 1 say it."""
    scored, passed = tally.are(State.SCORED), tally.passed
    if tally.unruled:
        unruled = scored & (passed < 0)
        if tally.scale in (UNBOUNDED, (0, 1)) and np.isin(tally.scores[unruled], (0, 1)).all():
            passed = np.where(unruled, tally.scores == int(tally.higher_is_better), passed)
        elif tally.unruled == scored.sum():
            return None
    return np.select([scored, tally.are(State.APP_FAILED)], [passed, 0], -1).astype(np.int8)


def _rates(rate: PassRate, passes: _Counts, totals: _Counts) -> Numbers:
    """Most rows have the same few counts, so each pair is worked out once."""
    base = int(totals.max(initial=0)) + 1
    pairs, which = np.unique(passes * base + totals, return_inverse=True)
    rates = [rate.of_row(*divmod(pair, base)) for pair in pairs.tolist()]
    return np.array(rates, dtype=float)[which]
