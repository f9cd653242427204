"""One number for a RAG app, from scorers that ask no provider."""

from typing import Any

from pydantic import PositiveInt, model_validator

from eval_pipeline.scorers.base import Scorer
from eval_pipeline.scorers.composite import Composite
from eval_pipeline.scorers.local.bert_score import BertScore
from eval_pipeline.scorers.local.grounding import HallucinationRate
from eval_pipeline.scorers.retrieval import RecallAtK

_DEPTH = 3


class RagScore(Composite):
    """0.4 of recall, 0.35 of BERTScore and 0.25 of one minus the hallucination rate.

    Each part counts on its own fixed scale of 0 to 1, so runs compare. It needs the extra `local`,
    and rows with `context`, `expected_retrieved_context` and `expected_response`. A good part can
    hide a bad one, so gate on the parts too. For other parts, use Composite.
    """

    name: str = "rag_score"
    k: PositiveInt = _DEPTH
    """How many of the retrieved documents count toward recall."""
    scorers: list[Scorer] = []  # noqa: RUF012
    """Unset, RecallAtK, BertScore and HallucinationRate. Give them to choose other models."""
    weights: list[float] | dict[str, float] | None = [0.4, 0.35, 0.25]  # noqa: RUF012
    """In the members' order."""

    @model_validator(mode="before")
    @classmethod
    def _has_its_members(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("scorers"):
            return fields
        recall = RecallAtK(k=fields.get("k", _DEPTH))
        return fields | {"scorers": [recall, BertScore(), HallucinationRate()]}
