"""Which parts of one row drive one score."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from eval_pipeline.records.model_calls import Usage

GOOD_FIT = 0.5


@dataclass
class Part:
    """A sentence or a word, or a few that are masked together."""

    text: str
    weight: float | None
    """How much higher the score is with it than without. None if that could not be measured."""
    margin: float | None
    """Half the width of the weight's interval."""
    steps: list[int]
    """Places in the explanation's `steps`, of those that mention it."""
    spans: list[str]
    """The ids of the spans that mention it."""

    @property
    def is_clear(self) -> bool:
        """Does it move the score by more than noise is known to?"""
        return abs(self.weight or 0) > (self.margin or 0)


@dataclass
class Passage:
    """One text of the row."""

    label: str
    pieces: list[int | str]
    """In order, each part's place in `parts`, and the text between them."""


@dataclass(repr=False)
class Explanation:
    run_id: str
    position: int
    """With `run_id`, the row under which the viewer shows it."""
    row_id: str
    metric: str
    of: str
    """The field that was masked."""
    by: str
    value: Any
    """The score of the whole row."""
    higher_is_better: bool
    passages: list[Passage]
    parts: list[Part]
    steps: list[str]
    """The sentences of the scorer's rationale for the whole row."""
    span_names: dict[str, str]
    samples: int
    left_out: int
    """The samples that got no score."""
    has_moved: bool
    r_squared: float | None
    """Of each sample's score, as predicted from the other samples."""
    side_run_id: str
    """Of the stored run that holds every sample and call."""
    usage: Usage
    notes: list[str] = field(default_factory=list)

    @property
    def ranked(self) -> list[Part]:
        """The parts that move the score most come first, whichever way they move it."""
        return sorted(self.parts, key=lambda part: -abs(part.weight or 0))

    @property
    def holds(self) -> bool:
        return self.r_squared is not None and self.r_squared >= GOOD_FIT

    def heat(self, part: Part) -> float:
        """From -1 for the part that hurts most to 1 for the one that helps most. Noise is 0."""
        if not (part.weight and part.is_clear):
            return 0.0
        return part.weight / self._strongest * (1 if self.higher_is_better else -1)

    @cached_property
    def _strongest(self) -> float:
        return abs(self.ranked[0].weight or 0)
