"""Decides a gate so that no unknown row can change the outcome."""

import math
from typing import NamedTuple

from eval_pipeline.analysis.aggregates import AGGREGATES, MONOTONE
from eval_pipeline.analysis.conditions import Condition
from eval_pipeline.analysis.counts import COUNTS, describe_counts
from eval_pipeline.analysis.gates import Gate, Threshold
from eval_pipeline.analysis.intervals import mean_interval
from eval_pipeline.analysis.pass_rates import PassRate
from eval_pipeline.analysis.repeats import Repeats
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.records import State, Verdict


class Decision(NamedTuple):
    verdict: Verdict
    reason: str


def decide_threshold(
    gate: Threshold, tally: Tally, aggregation: str, value: float | None
) -> Decision:
    found = describe_value(value, gate.condition, tally)
    if thin := too_few_rows(gate, tally, found, of_counts=aggregation in COUNTS):
        return thin
    if rate := PassRate.parse(aggregation):
        repeats = Repeats.of(tally)
        if repeats is None or repeats.most < rate.k:
            return Decision(
                Verdict.INCONCLUSIVE,
                f"{found}. It needs `repeats` of {max(rate.k, 2)} or more, "
                "and values that are yes or no, are 0 or 1, or have a `pass_if`",
            )
        bounds = _rate_bounds(repeats, rate, gate.confidence)
    elif gate.confidence:
        bounds = _interval_bounds(tally, gate.confidence)
    elif known_bounds := _bounds(tally, aggregation, value):
        bounds = known_bounds
    else:
        return Decision(Verdict.INCONCLUSIVE, f"{found} is not known for every row")
    if gate.confidence:
        told = f"{found}, with an interval of {bounds[0]:.4g} to {bounds[1]:.4g}"
        told += " that allows for the unknown rows" * bool(tally.unknown)
        return Decision(verdict_on(gate.condition, *bounds), told)
    if (verdict := verdict_on(gate.condition, *bounds)) is Verdict.INCONCLUSIVE:
        found += (
            f"; the unknown rows could make it anything from {bounds[0]:.4g} to {bounds[1]:.4g}"
        )
    return Decision(verdict, found)


def verdict_on(condition: Condition, low: float, high: float) -> Verdict:
    """Of a value that may be anything from `low` to `high`."""
    holds = {condition.holds(low), condition.holds(high)}
    if holds == {True}:
        return Verdict.PASS
    is_broken = holds == {False} and not low < condition.threshold < high
    return Verdict.FAIL if is_broken else Verdict.INCONCLUSIVE


def too_few_rows(gate: Gate, tally: Tally, found: str, of_counts: bool = False) -> Decision | None:
    if not tally.applicable:
        why = f"nothing to decide on ({describe_counts(tally.counts)})"
    elif not of_counts and tally.coverage < gate.min_coverage:
        why = (
            f"{found} covers {tally.coverage:.0%} of the rows, and `min_coverage` is "
            f"{gate.min_coverage:.0%}"
        )
    else:
        return None
    return Decision(Verdict.INCONCLUSIVE, why)


def describe_value(value: float | None, condition: Condition, tally: Tally) -> str:
    """With enough digits that 0.89996 does not read as 0.9 beside a failed `>= 0.9`."""
    told = "no value" if value is None else f"{value:.4g}"
    if value is not None and condition.holds(float(told)) != condition.holds(value):
        told = repr(value)
    return f"{told} ({describe_counts(tally.counts)})"


def _bounds(tally: Tally, aggregation: str, value: float | None) -> tuple[float, float] | None:
    """The least and the most that the metric could be, whatever the unknown rows hold."""
    if aggregation in COUNTS:
        state = COUNTS[aggregation]
        undecided = 0 if state is State.NOT_RUN else tally.counts[State.NOT_RUN]
        return tally.counts[state], tally.counts[state] + undecided
    if not tally.unknown:
        return None if value is None else (value, value)
    if aggregation not in MONOTONE:
        return None
    aggregate = AGGREGATES[aggregation]
    low, high = (aggregate(tally.with_unknowns_at(end).tolist()) for end in tally.scale)
    return low, high


def _rate_bounds(repeats: Repeats, rate: PassRate, confidence: float | None) -> tuple[float, float]:
    low, high = (
        mean_interval(rates, repeats.clusters, (0, 1), confidence)[side]
        if confidence
        else float(rates.mean())
        for side, rates in enumerate(repeats.extremes(rate))
    )
    return low, high


def _interval_bounds(tally: Tally, confidence: float) -> tuple[float, float]:
    """Each end of the interval, with the unknown rows at that end of the scale."""
    clusters = tally.clusters[tally.applies]
    low, high = (
        end
        if tally.unknown and math.isinf(end)
        else mean_interval(tally.with_unknowns_at(end), clusters, tally.scale, confidence)[side]
        for side, end in enumerate(tally.scale)
    )
    return low, high
