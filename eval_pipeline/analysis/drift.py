"""Judges a metric's windows in order of time: which breach, and when an alert opens and clears."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eval_pipeline.analysis.levels import Level, surprise

HOUR = 3600
WEEK = 7 * 24 * HOUR
NORM_WINDOWS = 24
THRESHOLD, DIVERGENCE, PROPORTIONS = "threshold", "divergence", "proportions"

_SIGMAS = 1.65
_BEYOND_CHANCE = 2.5
"""Of a window past the threshold, which a flat history or a quiet night makes too easy to pass."""
_SIGNIFICANT = 4.75
"""One in a million: a metric is tested 35,000 times a year."""
_RECOVERED = 9
"""The log-odds of the old level against the fault's, at which an alert may clear."""


class Rules(NamedTuple):
    sign: int
    """1 where higher is worse, and -1 where it is better."""
    is_ratio: bool
    """Does a fault multiply it, as with latency, and not add to it?"""
    min_change: float
    max_divergence: float


@dataclass(frozen=True, slots=True)
class Comparison:
    """With the same hour of an earlier week."""

    start: int
    level: Level
    divergence: float


@dataclass(slots=True)
class Window:
    """An hour. One that does not begin on the hour is kept only if it opened an alert."""

    start: int
    rows: int
    unknown: int
    level: Level | None
    """None with too few rows."""
    earlier: Comparison | None = None
    threshold: float | None = None
    tests: dict[str, bool] = field(default_factory=dict)
    """Of each test that had enough data: does the window breach it?"""
    is_out: bool = False
    """Is it left out of every reference?"""
    since: int | None = None
    """When the drift began, if an alert is open after this window."""

    @property
    def is_norm(self) -> bool:
        return bool(self.level) and not self.is_out and self.start % HOUR == 0


Compare = Callable[[Window, int], Comparison | None]


def judge(windows: Sequence[Window], first: int, rules: Rules, compare: Compare) -> None:
    """Fills in the windows from the `first` on. `compare` takes a window and an earlier start."""
    while first and not windows[first - 1].is_norm:
        first -= 1
    norm = deque((w for w in windows[:first] if w.is_norm), NORM_WINDOWS)
    by_start = {window.start: window for window in windows}
    episode = _Episode(rules)
    for window in windows[first:]:
        window.tests, window.threshold = {}, None
        if level := window.level:
            _against_norm(window, level, [w.level for w in norm if w.level], rules)
            earlier = (compare(window, start) for start in _weeks_before(window, by_start))
            window.earlier = next(filter(None, earlier), None)
            _against_week(window, level, rules)
            window.is_out = any(window.tests.values()) or episode.since is not None
            if not (window.is_out and episode.goes_on(window, level, norm)):
                episode = _Episode(rules)
        window.since = episode.since
        if window.is_norm:
            norm.append(window)


def _against_norm(window: Window, level: Level, norm: list[Level], rules: Rules) -> None:
    if len(norm) == NORM_WINDOWS:
        means = rules.sign * np.array([each.mean for each in norm])
        limit = float(np.percentile(means, 95) + _SIGMAS * means.std())
        window.threshold = rules.sign * limit
        window.tests[THRESHOLD] = (
            rules.sign * level.mean > limit
            and surprise(level, Level.pooled(norm)) >= _BEYOND_CHANCE
        )


def _against_week(window: Window, level: Level, rules: Rules) -> None:
    if earlier := window.earlier:
        window.tests[DIVERGENCE] = earlier.divergence > rules.max_divergence
        if level.is_rate and earlier.level.is_rate:
            window.tests[PROPORTIONS] = (
                rules.sign * (level.mean - earlier.level.mean) >= rules.min_change
                and surprise(level, earlier.level) >= _SIGNIFICANT
            )


def _weeks_before(window: Window, by_start: dict[int, Window]) -> Iterator[int]:
    """The starts of the same hour in earlier weeks, where no part of it breached."""
    for start in range(window.start - WEEK, next(iter(by_start)) - 1, -WEEK):
        hours = [by_start.get(hour) for hour in (start - start % HOUR, start + -start % HOUR)]
        if all(hour and hour.is_norm for hour in hours):
            yield start


class _Episode:
    """From a first breach until the metric is back where it was.

    A fault may dip under the threshold, by chance or at night. If that ended it, those hours would
    join the norm and widen it, until the fault was the norm.
    """

    def __init__(self, rules: Rules) -> None:
        self.since: int | None = None
        self._rules = rules
        self._breaches: list[Window] = []
        self._excesses: list[float] = []
        self._quiet, self._evidence = 0, 0.0

    def goes_on(self, window: Window, level: Level, norm: Sequence[Window]) -> bool:
        breached = {test for test, breaches in window.tests.items() if breaches}
        excess, noise = self._excess(window, level, norm)
        if breached:
            self._breaches.append(window)
            self._excesses += [excess] * (breached != {DIVERGENCE})
            self._quiet, self._evidence = 0, 0
            whole_hours = sum(each.start % HOUR == 0 for each in self._breaches)
            if whole_hours > 1 or breached != {THRESHOLD}:
                self.since = self._breaches[0].start
        elif window.start % HOUR == 0:
            self._quiet = 0 if self._still_diverges(window) else self._quiet + 1
            # A CUSUM of the log-likelihood ratio, so that quiet hours with few rows count little.
            size = statistics.median(self._excesses or [0])
            gain = size * (size / 2 - excess) / max(noise, 1e-18) if size > 0 else math.inf
            self._evidence = max(0, self._evidence + gain)
        return self._quiet < 2 or self._evidence < _RECOVERED

    def _still_diverges(self, window: Window) -> bool:
        if not any(each.tests.get(DIVERGENCE) for each in self._breaches):
            return False
        if window.earlier is None:  # Then only the mean can tell, if it moved.
            return not self._excesses
        return window.earlier.divergence > self._rules.max_divergence / 2

    def _excess(self, window: Window, level: Level, norm: Sequence[Window]) -> tuple[float, float]:
        """How much worse it is than the norm at that time of day, and the variance of that."""
        near = [w.level for w in norm if w.level and _hours_apart(w, window) <= 1]
        near = near or [w.level for w in norm if w.level] or [level]
        usual = Level.pooled(near)
        unit = usual.mean if self._rules.is_ratio and usual.mean > 0 else 1
        noise = max(level.variance, usual.variance) / level.size + usual.noise
        return self._rules.sign * (level.mean - usual.mean) / unit, noise / unit**2


def _hours_apart(one: Window, other: Window) -> float:
    hours = (one.start - other.start) / HOUR % 24
    return min(hours, 24 - hours)
