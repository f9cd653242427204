import numpy as np
import pytest

from eval_pipeline.analysis.sequential import Evidence

ROWS, RUNS = 5000, 1000


def lone_rows(chance, rate):
    return chance.binomial(1, rate, ROWS), np.ones(ROWS)


def alike_in_fives(chance, rate):
    return 5 * chance.binomial(1, rate, ROWS // 5), np.full(ROWS // 5, 5)


def large_clusters_are_worse(chance, rate):
    """Half the rows are in clusters of 9, so the clusters' own means average well over `rate`."""
    sizes = chance.choice([1, 9], ROWS * 5 // 9, p=[0.9, 0.1])
    return sizes * chance.binomial(1, np.where(sizes == 1, rate + 0.1, rate - 0.1)), sizes


def evidence(sums, sizes, scale=(0, 1)):
    return Evidence(sums * 1.0, sums * 1.0, sizes * 1.0, int(sizes.max()), scale)


def simulate(draw, rate):
    """The shares of runs that pass and that fail a gate of 0.85, and the mean rows taken."""
    chance, runs = np.random.default_rng(0), []
    for _ in range(RUNS):
        sums, sizes = draw(chance, rate)
        above, below = evidence(sums, sizes).sides(0.85, 0.95)
        stop = (above | below).argmax() if (above | below).any() else len(sizes) - 1
        runs.append((above[stop], below[stop], sizes[: stop + 1].sum()))
    print(draw.__name__, rate, figures := np.mean(runs, axis=0))
    return figures


@pytest.mark.slow
@pytest.mark.parametrize("draw", [lone_rows, alike_in_fives, large_clusters_are_worse])
def test_truth_on_the_threshold_is_seldom_decided(draw):
    passed, failed, _ = simulate(draw, 0.85)
    assert max(passed, failed) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "side"), [(0.9, 0), (0.8, 1)])
def test_truth_off_the_threshold_takes_at_most_a_fifth_of_the_rows(rate, side):
    figures = simulate(lone_rows, rate)
    assert figures[side] > 0.99
    assert figures[2] <= ROWS / 5


def test_interval_holds_just_the_thresholds_that_are_undecided():
    chance = np.random.default_rng(1)
    for count in (20, 100, 1000):
        sizes = chance.integers(1, 4, count)
        seen = evidence(sizes * chance.beta(2, 2, count), sizes, scale=(1, 5))
        low, high = seen.interval(0.9)
        near = (low - 1e-4, low + 1e-4, high - 1e-4, high + 1e-4)
        sides = [tuple(side[-1] for side in seen.sides(each, 0.9)) for each in near]
        assert sides == [(True, False), (False, False), (False, False), (False, True)]


def test_perfect_score_is_never_shown_and_one_miss_disproves_it():
    above, below = evidence(np.array([1] * 500 + [0]), np.ones(501)).sides(1, 0.95)
    assert not above.any()
    assert list(below.nonzero()[0]) == [500]
