"""What a judge has been taught of people's labels, as plain data."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict
from ruamel.yaml import YAML

from eval_pipeline.datasets import home_expanded, read_yaml

_UNFOLDED = 10**6

Label = bool | int | float | str


class _Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Example(_Data):
    case: dict[str, Any]
    """What the judge is shown of the row, by block: `inputs`, `outputs` and so on."""
    label: Label


class HeldOut(_Data):
    """How the old and the new judge did on labelled rows from which nothing was learnt."""

    rows: int
    """Those on which both gave a verdict."""
    before: float
    """The share with people's label. On a scale of fractions, 1 less the mean gap, scaled."""
    after: float
    kappa_before: float | None
    kappa_after: float | None
    unknown: int
    """Held-out rows on which either gave no verdict."""
    improved: int
    regressed: int
    p_value: float
    outcome: str
    """One of "better", "worse" and "no clear change"."""

    def __str__(self) -> str:
        kappas = ("-" if k is None else f"{k:.2f}" for k in (self.kappa_before, self.kappa_after))
        lines = [
            f"Agreement on {self.rows:,} held-out rows: {self.before:.1%} before, "
            f"{self.after:.1%} after (kappa {' to '.join(kappas)}).",
            f"{self.improved:,} improved and {self.regressed:,} regressed, p = {self.p_value:.2g}.",
        ]
        if self.unknown:
            lines.append(f"{self.unknown:,} more lack a verdict, and could go either way.")
        unclear = "No clear change: this is within noise" + (
            ", and it leans to the worse. Keep the old judge."
            if self.after < self.before
            else ", so the new judge is not shown to be better."
        )
        clear = {"better": "The new judge is better.", "worse": "The new judge is worse. Drop it."}
        return "\n".join([*lines, clear.get(self.outcome, unclear)])


class Alignment(_Data):
    guidelines: list[str] = []
    examples: list[Example] = []
    held_out: HeldOut | None = None
    """As `align()` measured it. No prompt holds it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """As YAML. Give the file as a judge's `alignment`."""
        yaml = YAML()
        yaml.width = _UNFOLDED
        yaml.dump(self.model_dump(), home_expanded(path))

    def __str__(self) -> str:
        learnt = f"Guidelines: {len(self.guidelines)}. Examples: {len(self.examples)}."
        return f"{learnt}\n{self.held_out}" if self.held_out else learnt


def _read(given: Any) -> Any:
    if not isinstance(given, str | Path | dict):
        return given
    return Alignment.model_validate(
        given if isinstance(given, dict) else read_yaml(home_expanded(given))
    )


AlignmentOrFile = Annotated[Alignment | Path | None, BeforeValidator(_read)]
"""A file is read at once, so that a judge's definition holds what it said."""
