"""A sampler gives each watched trace its chance of being scored."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Real

from eval_pipeline import plugins
from eval_pipeline.engine.unattended.policies import Choice
from eval_pipeline.records import SetupError, Trace

GROUP = "eval_pipeline.samplers"

_TRIAL_SCORES = 20
_LEAST_SHARE = 1e-4


@dataclass(frozen=True, slots=True)
class Candidate:
    """A lone trace or a session, which has passed one scorer's filter."""

    traces: Sequence[Trace]
    scorer: str
    is_paid: bool
    """Does the scorer ask a model?"""
    rate: float
    """The scorer's own sample rate."""


@dataclass(frozen=True, slots=True)
class Outlook:
    """The day so far. A score here is one paid scorer's work on one trace or session."""

    now: datetime
    left: float | None
    """Dollars of today's cap, if there is one."""
    cost_per_score: float | None
    """Of late. None until some have been made."""
    scores_now: float
    """What this batch would take at the scorers' own rates."""
    scores_later: float
    """Likewise, what the rest of the day is expected to take."""


class Sampler(ABC):
    """One is made for each batch, with the options that the suite gives."""

    @abstractmethod
    def rate(self, candidate: Candidate, outlook: Outlook) -> float:
        """From 0 to 1. A trace with no chance at all is missing from every mean."""


class Fixed(Sampler):
    """Each scorer's own rate."""

    def rate(self, candidate: Candidate, outlook: Outlook) -> float:
        return candidate.rate


class Adaptive(Sampler):
    """Lowers the paid scorers' rates alike, so that what is left of the cap lasts the day."""

    def rate(self, candidate: Candidate, outlook: Outlook) -> float:
        if outlook.left is None or not candidate.is_paid:
            return candidate.rate
        if outlook.cost_per_score is None:
            return candidate.rate * min(1, _TRIAL_SCORES / outlook.scores_now)
        cost = outlook.cost_per_score * (outlook.scores_now + outlook.scores_later)
        share = outlook.left / cost if cost > outlook.left else 1
        return candidate.rate * max(share, _LEAST_SHARE)


class Chosen(Sampler):
    """The suite's sampler. What goes wrong in a package's is a SetupError that names it."""

    def __init__(self, choice: Choice) -> None:
        name, options = (choice, None) if isinstance(choice, str) else next(iter(choice.items()))
        self._place = f"`policies`, `sampler`: `{name}`"
        try:
            kind = plugins.choose(GROUP, name, {"fixed": Fixed, "adaptive": Adaptive}, "sampler")
        except SetupError as error:
            raise SetupError(f"`policies`, `sampler`: {error}") from None
        if not (inspect.isclass(kind) and issubclass(kind, Sampler)):
            raise SetupError(f"{self._place} is no subclass of {__name__}.Sampler.")
        try:
            self._sampler = kind(**options or {})
        except Exception as error:
            raise SetupError(f"{self._place} cannot be made: {error}. Check its options.") from None

    def rate(self, candidate: Candidate, outlook: Outlook) -> float:
        try:
            rate: object = self._sampler.rate(candidate, outlook)
        except Exception as error:
            raise SetupError(
                f"{self._place} raised {error!r}. Mend it, or choose another."
            ) from error
        if not (isinstance(rate, Real) and 0 <= float(rate) <= 1):
            raise SetupError(f"{self._place} gave {rate!r}. It must give a number from 0 to 1.")
        return float(rate)
