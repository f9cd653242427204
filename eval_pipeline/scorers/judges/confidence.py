"""The two ways in which one judge can tell how sure it is."""

import re
from typing import Literal

from eval_pipeline.scorers.judges.verdicts import Fields, Range, VerdictKind

ConfidenceSource = Literal["stated", "tokens"]

STATE_CONFIDENCE = (
    "Give your verdict as `answer`. As `confidence`, give the chance that a careful expert would "
    "give the same answer."
)
VERDICT_TOKENS = re.compile(
    rb'"verdict"\s*:\s*"?((?<=")(?:[^"\\]|\\.)+|[^\s",}]+)', re.IGNORECASE | re.DOTALL
)
"""The verdict's value, without its quotes."""


def with_stated_confidence(verdict: VerdictKind) -> Fields:
    return Fields({"answer": verdict, "confidence": Range(0, 1, whole=False)})
