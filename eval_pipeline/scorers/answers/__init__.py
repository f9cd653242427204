"""Judges of a single answer."""

from eval_pipeline.scorers.answers.expected import Correctness, Equivalence
from eval_pipeline.scorers.answers.harm import Bias, Refusal, Safety, Toxicity
from eval_pipeline.scorers.answers.instructions import (
    ExpectationsGuidelines,
    Guidelines,
    InstructionFollowing,
)
from eval_pipeline.scorers.answers.quality import (
    Coherence,
    Completeness,
    Fluency,
    RelevanceToQuery,
    Summarization,
)

__all__ = [
    "Bias",
    "Coherence",
    "Completeness",
    "Correctness",
    "Equivalence",
    "ExpectationsGuidelines",
    "Fluency",
    "Guidelines",
    "InstructionFollowing",
    "Refusal",
    "RelevanceToQuery",
    "Safety",
    "Summarization",
    "Toxicity",
]
