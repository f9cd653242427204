"""The base of the built-ins that ask no model themselves."""

from collections.abc import Callable
from typing import Any

from eval_pipeline.records import Feedback
from eval_pipeline.scorers.base import Scorer
from eval_pipeline.scorers.calling import as_items, as_said, score_alone


class Rule(Scorer):
    """A subclass defines `score`, whose signature says what it wants.

    Called alone, it takes any fields of a row, or a `trace`, and gives Feedback.
    """

    def __call__(self, **row: Any) -> Feedback | list[Feedback]:
        return as_said(score_alone(self, as_items(**row)))

    @property
    def code(self) -> Callable[..., Any]:
        return self.score

    def score(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `score`")
