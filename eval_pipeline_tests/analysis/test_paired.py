"""The arithmetic of comparisons: against scipy, and in seeded simulations."""

from itertools import product

import numpy as np
import pytest

from eval_pipeline.analysis.changes import changes_in
from eval_pipeline.analysis.paired import detectable_change, holm, sign_flip
from eval_pipeline.analysis.pairing import Pairs
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.records import State

RATES = (0.5, 0.7, 0.9, 0.99)
TRIALS = 4000


def tally(scores, cluster_size=1, not_sampled=0):
    rows = np.arange(len(scores))
    scored, left = map(list(State).index, (State.SCORED, State.NOT_SAMPLED))
    return Tally(
        positions=rows,
        states=np.where(rows < len(rows) - not_sampled, scored, left),
        scores=np.asarray(scores, float),
        passed=np.full(len(rows), -1),
        in_scope=np.ones(len(rows), bool),
        clusters=(rows // cluster_size).astype(np.uint64),
        repeats=np.zeros(len(rows), int),
        ids=rows,
        scale=(0, 1),
        is_binary=True,
    )


def change(candidate, baseline):
    return changes_in({"metric": Pairs.of(candidate, baseline)})["metric"]


def simulated(random, rows, rate, cluster_size):
    """Each cluster has a rate of its own in each run, so its rows correlate at 0.5."""
    rates = random.beta(rate, 1 - rate, (TRIALS, rows // cluster_size))
    return (random.random((TRIALS, rows)) < rates.repeat(cluster_size, axis=1)).astype(float)


def test_the_sign_flip_test_is_exact_on_few_clusters():
    sums = np.array([0.1, 0.2, -0.3, 0.3, 0.7, 0, 1.5, -0.1, 0.4, 0.6])
    totals = np.abs(np.array(list(product([-1, 1], repeat=len(sums)))) @ sums)

    assert sign_flip(sums) == pytest.approx((totals >= sums.sum() - 1e-9).mean())


@pytest.mark.parametrize("ones", [40, 300, 5000])
def test_the_sign_flip_test_is_near_the_exact_value_on_many_clusters(ones):
    from scipy.stats import binom

    twos, lead = ones // 2, round(ones**0.5)
    sums = np.repeat([1.0, -1, 2, -2], [ones // 2 + lead, ones // 2 - lead, twos // 2, twos // 2])
    sums[-1] = 2
    up = np.arange(twos + 1)
    needed = (sums.sum() - 2 * (2 * up - twos) + ones) / 2
    exact = 2 * binom.pmf(up, twos, 0.5) @ binom.sf(needed - 1, ones, 0.5)

    assert sign_flip(sums) == sign_flip(sums[::-1]) == pytest.approx(exact, abs=0.015)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_rows_not_sampled_in_one_run_may_overturn_a_change():
    before, after = tally([0] * 10 + [1] * 10), tally([1] * 20, not_sampled=10)
    found = change(after, before)

    assert (len(found.not_sampled), found.word) == (10, "no clear change")
    assert change(after, tally([0] * 20, not_sampled=10)).word == "better"


@pytest.mark.parametrize("rows", [20, 100, 1000])
def test_a_change_of_the_detectable_size_is_found_about_four_times_in_five(rows):
    random, size = np.random.default_rng(rows), detectable_change(rows, noise=0.1)
    moves = random.choice([1.0, -1, 0], (1000, rows), p=[0.05 + size, 0.05, 0.9 - size])

    assert 0.75 <= np.mean([sign_flip(each) <= 0.05 for each in moves]) <= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("cluster_size", [1, 5])
@pytest.mark.parametrize("rows", [10, 30, 100, 1000])
@pytest.mark.parametrize("rate", RATES)
def test_equal_apps_are_called_different_at_most_one_time_in_twenty(rate, rows, cluster_size):
    random = np.random.default_rng([rows, cluster_size])
    runs = (simulated(random, rows, rate, cluster_size) for _ in range(2))
    words = [
        change(tally(ours, cluster_size), tally(theirs, cluster_size)).word
        for ours, theirs in zip(*runs, strict=True)
    ]
    alarms = np.mean([word != "no clear change" for word in words])
    print(f"{rate=} {rows=} {cluster_size=} alarms={alarms:.4f}")

    assert alarms <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("cluster_size", [1, 5])
@pytest.mark.parametrize("rows", [10, 30, 100, 1000])
def test_the_interval_covers_the_true_difference(rows, cluster_size):
    random, covered = np.random.default_rng([rows, cluster_size]), []
    any_run = tally(np.ones(rows), cluster_size)
    pairs = Pairs.of(any_run, any_run)
    for rate, drop in product(RATES, (0, 0.1)):
        after, before = (simulated(random, rows, r, cluster_size) for r in (rate - drop, rate))
        intervals = [pairs.interval(each, pairs.known) for each in after - before]
        covered.append(np.mean([low <= -drop <= high for low, high in intervals]))
    print(f"{rows=} {cluster_size=} covered: mean {np.mean(covered):.4f}, least {min(covered):.4f}")

    assert np.mean(covered) >= 0.93 and min(covered) >= 0.9
