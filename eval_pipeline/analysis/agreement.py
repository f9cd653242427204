"""How far two who label the same rows agree, and how far many do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

Pairs = Sequence[tuple[Any, Any]]
"""For each row, the label that is taken as true, and the one under test."""

Level = Literal["nominal", "ordinal", "interval"]


class ClassScores(NamedTuple):
    precision: float | None
    recall: float | None
    f1: float | None


class RaterPair(NamedTuple):
    first: str
    second: str
    rows: int
    kappa: float | None


def cohens_kappa(pairs: Pairs) -> float | None:
    """None where both always give the same one label, as chance then explains everything."""
    ones, others = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    by_chance, whole = sum(ones[label] * others[label] for label in ones), len(pairs) ** 2
    alike = len(pairs) * sum(one == other for one, other in pairs)
    return (alike - by_chance) / (whole - by_chance) if whole > by_chance else None


def class_scores(pairs: Pairs) -> dict[Any, ClassScores]:
    """For each label that either gave. A share of no rows is None."""
    true, said = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    hits = Counter(one for one, other in pairs if one == other)
    return {
        label: ClassScores(
            hits[label] / said[label] if said[label] else None,
            hits[label] / true[label] if true[label] else None,
            2 * hits[label] / (true[label] + said[label]),
        )
        for label in true | said
    }


def macro_average(scores: Sequence[ClassScores]) -> ClassScores:
    """A label that was never given counts as 0, or a judge would gain by never giving it."""
    return ClassScores(*(fmean(each or 0 for each in part) for part in zip(*scores, strict=True)))


def rank_correlation(pairs: Pairs) -> float | None:
    """Spearman's. None where either gives only one value."""
    if not pairs or any(len(set(side)) < 2 for side in zip(*pairs, strict=True)):
        return None
    from scipy.stats import spearmanr

    return float(spearmanr([one for one, _ in pairs], [other for _, other in pairs]).statistic)


def rater_kappas(votes: Sequence[Mapping[str, Any]]) -> list[RaterPair]:
    """Of each two raters, over the rows that both labelled."""
    shared: dict[tuple[str, str], list[tuple[Any, Any]]] = {}
    for row in votes:
        for one, other in combinations(sorted(row), 2):
            shared.setdefault((one, other), []).append((row[one], row[other]))
    return [
        RaterPair(*two, len(pairs), cohens_kappa(pairs)) for two, pairs in sorted(shared.items())
    ]


def krippendorffs_alpha(votes: Sequence[Mapping[str, Any]], level: Level) -> float | None:
    """Raters may skip rows. None where no row has two labels, or all labels are the same."""
    units = [list(row.values()) for row in votes if len(row) > 1]
    pooled = [vote for unit in units for vote in unit]
    if len(set(pooled)) < 2:
        return None
    if level == "ordinal":
        # The ordinal distance between two values is the difference of their mid-ranks.
        distinct, counts = np.unique(pooled, return_counts=True)
        rank = dict(zip(distinct.tolist(), (counts.cumsum() - counts / 2).tolist(), strict=True))
        units, pooled = [[rank[v] for v in unit] for unit in units], [rank[v] for v in pooled]
    distance = _unlike_pairs if level == "nominal" else _squared_differences
    observed = sum(distance(unit) / (len(unit) - 1) for unit in units)
    return 1 - observed / (distance(pooled) / (len(pooled) - 1))


def _unlike_pairs(votes: list[Any]) -> float:
    return len(votes) ** 2 - sum(count**2 for count in Counter(votes).values())


def _squared_differences(votes: list[Any]) -> float:
    mean = fmean(votes)
    return float(2 * len(votes) * sum((vote - mean) ** 2 for vote in votes))
