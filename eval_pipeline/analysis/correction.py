"""A judge's mean, corrected by people's labels on a random sample: prediction-powered inference."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from eval_pipeline.analysis.intervals import CONFIDENCE, Interval, by_cluster, students_factor
from eval_pipeline.analysis.tally import Mask, Numbers, Tally
from eval_pipeline.records import State

LEAST_LABELS = 10


@dataclass(frozen=True)
class Corrected:
    value: float
    interval: Interval
    uncorrected: float
    labels: int
    rows: int


def usable_labels(tally: Tally, labels: Numbers) -> int:
    """If all are of one cluster they say nothing of the others, and count as one."""
    clusters = tally.clusters[_judged(tally) & ~np.isnan(labels)]
    return 1 if len(np.unique(clusters)) == 1 else len(clusters)


def corrected_mean(
    tally: Tally, labels: Numbers, confidence: float = CONFIDENCE
) -> Corrected | None:
    """`labels` has an entry for each row, NaN outside the sample. None with too few of them.

    Like the mean that it corrects, it is of the known rows, with the app's failures at the worst.
    """
    if (count := usable_labels(tally, labels)) < LEAST_LABELS:
        return None
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    judged, known = _judged(tally), tally.only(tally.known)
    value, centre, error = _estimate(tally.only(judged), labels[judged], z)

    # Nobody labels a crash, so crashes are set beside the sample, with their own uncertainty.
    crashed = known.are(State.APP_FAILED)
    if share := float(crashed.mean()):
        worst = float(known.numbers[crashed][0])
        sums, sizes = by_cluster(crashed.astype(float), known.clusters)
        of_share = float(np.linalg.norm(sums - share * sizes)) / len(crashed)
        error = math.hypot((1 - share) * error, (centre - worst) * of_share)
        value, centre = (each + share * (worst - each) for each in (value, centre))

    ends = (min(centre - z * error, value), value, max(centre + z * error, value))
    low, value, high = np.clip(ends, *tally.scale).tolist()
    return Corrected(value, Interval(low, high), float(known.numbers.mean()), count, len(crashed))


def _judged(tally: Tally) -> Mask:
    return tally.known & tally.are(State.SCORED)


def _estimate(tally: Tally, labels: Numbers, z: float) -> tuple[float, float, float]:
    """The estimate, and its interval's centre and standard error.

    It is the labels' mean, moved by how far the judge's mean on the sample is from that on all
    rows, as far as the judge has earned trust. As in `mean_interval`, a few made-up clusters at
    each end of the scale stand for what the sample has not shown. Of those the judge knows nothing.
    """
    sampled = ~np.isnan(labels)
    truth, guess = labels[sampled], tally.numbers - tally.numbers.mean()
    _, cluster = np.unique(tally.clusters, return_inverse=True)
    sizes = np.bincount(cluster, sampled)
    size, ends = (sizes @ sizes) / sizes.sum(), _ends(tally, truth)
    made_up = z * z * size
    in_sample, in_all = len(truth) + made_up, len(guess) + made_up

    spread = float(guess.var())
    seen = guess[sampled] - guess[sampled].mean()
    trust = np.clip(seen @ truth / (seen @ seen + z * z * spread), 0, 1) if spread else 0.0
    rest = truth - trust * guess[sampled]
    centre = (rest.sum() + made_up * ends.mean()) / in_sample

    pull = trust * guess / in_all
    pull[sampled] += (rest - centre) / in_sample
    of_made_up = ((ends - centre) ** 2).mean() / in_sample**2
    of_made_up += spread * (trust / in_sample - trust / in_all) ** 2
    variance = (np.bincount(cluster, pull) ** 2).sum() + made_up * size * of_made_up
    # Few labels tell their own spread poorly, and the more so as `trust` was fitted to them.
    error = students_factor(z, len(truth) / size) * math.sqrt(variance)
    return float(rest.mean()), float(centre), error


def _ends(tally: Tally, truth: Numbers) -> Numbers:
    """Where the scale has no bound, what was seen stands in for one."""
    seen = np.concatenate([tally.numbers, truth])
    slack = 0 if np.ptp(seen) else abs(seen[0]) or 1
    return np.where(np.isinf(tally.scale), (seen.min() - slack, seen.max() + slack), tally.scale)
