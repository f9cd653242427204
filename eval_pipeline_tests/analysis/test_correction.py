from itertools import product
from statistics import fmean

import numpy as np
import pytest

from eval_pipeline.analysis.correction import corrected_mean
from eval_pipeline.analysis.intervals import mean_interval
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.records import State

SCORED, CRASHED = (list(State).index(state) for state in (State.SCORED, State.APP_FAILED))
RATES = (0.5, 0.7, 0.9, 0.95, 0.99)
# How often each passes a bad answer, and fails a good one.
JUDGES = {"lenient": (0.4, 0.02), "harsh": (0.02, 0.15)}
RUNS = 400


def tally_of(scores, clusters, states=SCORED):
    size = len(scores)
    return Tally(
        np.arange(size),
        np.broadcast_to(states, size),
        scores.astype(float),
        scores.astype(np.int8),
        np.ones(size, bool),
        clusters,
        np.zeros(size, np.int32),
        scale=(0, 1),
    )


def draw(random, rows, rate, size, judge):
    """In a cluster, most rows share their truth and the judge's mistake."""
    clusters = np.arange(rows) // size

    def chances():
        shared = random.random(rows)[clusters]
        return np.where(random.random(rows) < 0.8, shared, random.random(rows))

    truth, luck = chances() < rate, chances()
    return truth, np.where(truth, luck >= judge[1], luck < judge[0]), clusters


def coverage(rows, labelled, rate, size, judge, runs=RUNS):
    """Of the corrected interval and the judge's own; and the first's width over the labels' own."""
    random = np.random.default_rng([rows, labelled, round(100 * rate), size])
    found = []
    for _ in range(runs):
        truth, said, clusters = draw(random, rows, rate, size, judge)
        sampled = random.permutation(rows) < labelled
        low, high = corrected_mean(
            tally_of(said, clusters), np.where(sampled, truth, np.nan)
        ).interval
        own = mean_interval(said.astype(float), clusters, (0, 1))
        found.append((low <= rate <= high, own.low <= rate <= own.high, high - low))
    return np.mean(found, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize(
    ("rows", "labelled"), [(10, 10), (30, 10), (100, 30), (1000, 10), (1000, 100), (3000, 1000)]
)
def test_the_corrected_interval_covers_the_truth_under_a_biased_judge(rows, labelled, size):
    cases = product(RATES, JUDGES.values())
    covered, own, _ = zip(*(coverage(rows, labelled, r, size, j) for r, j in cases), strict=True)
    print(f"\n{rows} {labelled} {size}: {fmean(covered):.1%}, least {min(covered):.1%};", end=" ")
    print(f"uncorrected {fmean(own):.1%}, least {min(own):.1%}")
    assert fmean(covered) >= 0.93
    assert min(covered) >= 0.9
    assert rows < 1000 or min(own) < 0.5


def test_a_good_judge_narrows_the_interval_and_a_useless_one_does_not_widen_it():
    alone, useless, good = (
        coverage(2000, 200, 0.7, 1, judge, runs=20)[2]
        for judge in [(1, 0), (0.5, 0.5), (0.03, 0.03)]
    )
    assert good < 0.65 * alone
    assert useless < 1.02 * alone


def test_crashes_count_at_the_worst_though_nobody_labels_them():
    rows = np.arange(200)
    tally = tally_of(np.ones(200), rows, np.where(rows < 100, SCORED, CRASHED))
    mean = corrected_mean(tally, np.where(rows < 50, 1, np.nan))
    assert mean.value == 0.5
    assert mean.interval.low < 0.43 < 0.55 < mean.interval.high
