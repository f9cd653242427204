"""How many rows ended in each state."""

import math
from collections.abc import Mapping

from eval_pipeline.records import State

UNBOUNDED = (-math.inf, math.inf)

COUNTS = {
    "scored_count": State.SCORED,
    "app_failed_count": State.APP_FAILED,
    "error_count": State.SCORER_FAILED,
    "not_run_count": State.NOT_RUN,
    "skipped_count": State.SKIPPED,
    "not_sampled_count": State.NOT_SAMPLED,
}
"""The metrics that count rows, as in `correctness/error_count`."""


def describe_counts(counts: Mapping[State, int]) -> str:
    """For example "17 scored, 3 scorer failed"."""
    present = [state for state in COUNTS.values() if counts.get(state)]
    return ", ".join(f"{counts[s]:,} {s.replace('_', ' ')}" for s in present) or "no rows"
