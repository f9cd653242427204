"""The base of the rules that say yes or no."""

from collections.abc import Sequence

from eval_pipeline.records import Feedback
from eval_pipeline.scorers.base import YesOrNo
from eval_pipeline.scorers.rule import Rule

_FAULTS_TOLD = 3


class Check(YesOrNo, Rule):
    """Its `score` gives `yes(...)` or `no(...)`."""

    scale: tuple[int | float, int | float] | None = (0, 1)


def yes(why: str | None = None) -> Feedback:
    return Feedback(value="yes", rationale=why)


def no(why: str) -> Feedback:
    return Feedback(value="no", rationale=why)


def first_few(faults: Sequence[str]) -> str:
    more = len(faults) - _FAULTS_TOLD
    return "; ".join(faults[:_FAULTS_TOLD]) + (f"; and {more:,} more." if more > 0 else ".")
