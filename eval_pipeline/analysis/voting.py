"""Counts weighted votes, and works out weights from the voters' records."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

T = TypeVar("T")

Method = Literal["exponential", "log_odds"]

# Beyond it a weight would vanish in the sum, and could not even break a tie.
_MOST_MISTAKES = 15.0


def leaders(votes: Iterable[tuple[T, float]]) -> list[T]:
    """The choices with the most weight: more than one on a tie."""
    weights: dict[T, list[float]] = {}
    for choice, weight in votes:
        weights.setdefault(choice, []).append(weight)
    totals = {choice: math.fsum(each) for choice, each in weights.items()}
    most = max(totals.values())
    return [choice for choice, total in totals.items() if math.isclose(total, most)]


def weights_from(
    records: Mapping[str, Sequence[float]], decay: float, method: Method
) -> dict[str, float]:
    """A record has a loss for each result, newest first: 0 for right, up to 1 for wrong.

    Where a record is shorter than the longest, each result that it lacks is half a mistake.
    """
    worth = [decay**age for age in range(max(map(len, records.values())))]
    mistakes = {
        name: sum(w * (losses[age] if age < len(losses) else 0.5) for age, w in enumerate(worth))
        for name, losses in records.items()
    }
    if method == "log_odds":
        odds = {name: (sum(worth) - wrong + 1) / (wrong + 1) for name, wrong in mistakes.items()}
        return shares({name: max(math.log(each), 0.0) for name, each in odds.items()})
    least = min(mistakes.values())
    return shares({n: math.exp(-min(m - least, _MOST_MISTAKES)) for n, m in mistakes.items()})


def shares(weights: Mapping[str, float]) -> dict[str, float]:
    """Scaled to sum to 1, as near as four digits come. Where all are 0, they are equal."""
    total = sum(weights.values())
    return {n: float(f"{w / total if total else 1 / len(weights):.4g}") for n, w in weights.items()}
