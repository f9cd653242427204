"""Did each metric get better, get worse, or not clearly change?"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from eval_pipeline.analysis.intervals import Interval, by_cluster
from eval_pipeline.analysis.paired import LEVEL, detectable_from, holm, sign_flip
from eval_pipeline.analysis.pairing import Pairs


class Word(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NO_CLEAR_CHANGE = "no clear change"


@dataclass
class Change:
    """The figures are over the rows that have a number in both runs. The lists hold item ids."""

    metric: str
    rows: int
    candidate: float
    baseline: float
    difference: float
    """The candidate's mean less the baseline's, whichever way is better."""
    interval: Interval
    test: str
    p_value: float
    p_adjusted: float
    detectable: float | None
    """The smallest change that these rows would show four times in five."""
    higher_is_better: bool
    word: Word = Word.NO_CLEAR_CHANGE
    could_be_overturned: bool = False
    """The known rows show a change, but the unknown ones could undo it."""
    improved: list[str] = field(default_factory=list, repr=False)
    regressed: list[str] = field(default_factory=list, repr=False)
    unknown: list[str] = field(default_factory=list, repr=False)
    not_sampled: list[str] = field(default_factory=list, repr=False)
    skipped: list[str] = field(default_factory=list, repr=False)
    """In one run only."""


def changes_in(metrics: Mapping[str, Pairs]) -> dict[str, Change]:
    """Each must have a row that is known in both runs."""
    changes = [_change(name, pairs, len(metrics)) for name, pairs in metrics.items()]
    p_values = [change.p_value for change in changes]
    for n, (change, adjusted) in enumerate(zip(changes, holm(p_values), strict=True)):
        change.p_adjusted = adjusted
        if adjusted > LEVEL:
            continue
        rose = change.difference > 0
        if change.unknown or change.not_sampled:
            at_worst = _p_at_worst(metrics[change.metric], rose)
            change.could_be_overturned = (
                holm([*p_values[:n], at_worst, *p_values[n + 1 :]])[n] > LEVEL
            )
        if not change.could_be_overturned:
            change.word = Word.BETTER if rose == change.higher_is_better else Word.WORSE
    return {change.metric: change for change in changes}


def _change(metric: str, pairs: Pairs, metrics: int) -> Change:
    differences, ids = pairs.differences, pairs.ids[pairs.known]
    sums, sizes = by_cluster(differences, pairs.clusters[pairs.known])
    gains = differences if pairs.higher_is_better else -differences
    # On single passes and failures, flipping signs is McNemar's exact test.
    is_single = all(side.known.max() == 1 for side in (pairs.candidate, pairs.baseline))
    is_mcnemar = pairs.is_binary and is_single and len(sums) == len(ids)
    p_value = sign_flip(sums)
    return Change(
        metric,
        len(ids),
        float(pairs.candidate.means(pairs.known).mean()),
        float(pairs.baseline.means(pairs.known).mean()),
        float(differences.mean()),
        pairs.interval(differences, pairs.known),
        "McNemar" if is_mcnemar else "sign-flip",
        p_value,
        p_value,
        detectable_from(sums, sizes, pairs.span, metrics),
        pairs.higher_is_better,
        improved=ids[gains > 0].tolist(),
        regressed=ids[gains < 0].tolist(),
        unknown=pairs.ids[pairs.unknown].tolist(),
        not_sampled=pairs.ids[pairs.not_sampled].tolist(),
        skipped=pairs.ids[pairs.skipped].tolist(),
    )


def _p_at_worst(pairs: Pairs, rose: bool) -> float:
    """With every row that is unknown or not sampled set against the change that was seen."""
    ours, theirs = (
        side.doubting(pairs.not_sampled & (side.not_sampled > 0))
        for side in (pairs.candidate, pairs.baseline)
    )
    doubted = replace(pairs, candidate=ours, baseline=theirs)
    against = doubted.extreme(0 if rose else 1)
    if np.sign(against.sum()) != (1 if rose else -1):
        return 1.0
    return sign_flip(by_cluster(against, doubted.clusters[doubted.applies])[0])
