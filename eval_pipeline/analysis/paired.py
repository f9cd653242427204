"""Whether a difference between the same rows of two runs is more than chance."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from eval_pipeline.analysis.tally import Numbers

LEVEL = 0.05
POWER = 0.8

_EXACT_CLUSTERS = 32
_FLIPPED_CLUSTERS = 1024
_DRAWS = 19_999


def mcnemar(improved: int, regressed: int) -> float:
    """The exact two-sided p-value."""
    from scipy.special import bdtr  # scipy.stats has it too, but takes a second to import.

    return min(1.0, 2 * float(bdtr(min(improved, regressed), improved + regressed, 0.5)))


def sign_flip(sums: Numbers) -> float:
    """The two-sided p-value of the clusters' differences, each as likely to have either sign."""
    sizes = np.sort(np.abs(sums[sums != 0]))[::-1]
    # A total that ties with the one seen must count, whatever rounding does to it.
    seen = abs(sums.sum()) - 1e-11 * sizes.sum()
    if seen <= 0:
        return 1.0
    if math.isclose(sizes[0], sizes[-1]):
        return mcnemar(int((sums > 0).sum()), int((sums < 0).sum()))
    if len(sizes) <= _EXACT_CLUSTERS:
        one, other = _totals(sizes[::2]), np.sort(_totals(sizes[1::2]))
        beyond = (len(other) - np.searchsorted(other, seen - one)).sum()
        return min(1.0, 2 * float(beyond) / (len(one) * len(other)))
    return _drawn(sizes, seen)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that, of all these tests, any false alarm has at most the chance of one."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in stepped[np.argsort(order)]]


def detectable_change(
    rows: float, *, noise: float = 0.1, step: float = 1.0, span: float = 1.0, metrics: int = 1
) -> float | None:
    """The smallest change in a mean that a comparison shows four times in five. None if none.

    Args:
        rows: How many are independent: a cluster is one.
        noise: The mean square of a row's difference between equal apps. For pass or fail, that
            is the share of rows that flip by chance.
        step: How far a row moves when it changes.
        span: The width of the scale.
        metrics: How many are compared at once.
    """
    level = LEVEL / metrics
    if 2 * 0.5**rows > level:
        return None
    needed = (NormalDist().inv_cdf(1 - level / 2) + NormalDist().inv_cdf(POWER)) ** 2 / rows
    # The rows that change add to the variance: change² = needed * (noise + step * change).
    half = needed * step / 2
    return min(span, half + math.sqrt(half**2 + needed * noise))


def detectable_from(sums: Numbers, sizes: Numbers, span: float, metrics: int) -> float | None:
    """`detectable_change`, with the noise and the step that these clusters' differences show."""
    rows, squares = sizes.sum(), float((sums**2 / sizes).sum())
    step = squares / float(np.abs(sums).sum()) if squares else span
    if math.isinf(step):
        return None
    noise = max(0.0, float((squares - step * abs(sums.sum())) / rows))
    independent = float(rows**2 / (sizes**2).sum())
    return detectable_change(independent, noise=noise, step=step, span=span, metrics=metrics)


def _totals(sizes: Numbers) -> Numbers:
    """With every choice of signs."""
    totals = np.zeros(1)
    for size in sizes:
        totals = np.concatenate([totals - size, totals + size])
    return totals


def _drawn(sizes: Numbers, seen: float) -> float:
    """The largest are flipped, eight at a time. The many small ones add up to a normal."""
    random = np.random.default_rng(0)
    flipped, rest = sizes[:_FLIPPED_CLUSTERS], sizes[_FLIPPED_CLUSTERS:]
    totals = random.normal(0, math.sqrt((rest**2).sum()), _DRAWS)
    for start in range(0, len(flipped), 8):
        choices = _totals(flipped[start : start + 8])
        totals += choices.take(random.integers(len(choices), size=_DRAWS, dtype=np.uint8))
    continuity = rest[-1] if len(rest) else 0
    share = (1 + int((np.abs(totals) >= seen - continuity).sum())) / (1 + _DRAWS)
    # Two standard errors more, so that no change is found by the luck of these draws.
    return min(1.0, share + 2 * math.sqrt(share * (1 - share) / _DRAWS))
