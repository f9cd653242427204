"""Scorers that run a model in this process. They need the extra `local`."""

from eval_pipeline.scorers.local.bert_score import BertScore
from eval_pipeline.scorers.local.clip import ClipScore
from eval_pipeline.scorers.local.grounding import HallucinationRate, NliGroundedness
from eval_pipeline.scorers.local.rag_score import RagScore
from eval_pipeline.scorers.local.similarity import SemanticSimilarity

__all__ = [
    "BertScore",
    "ClipScore",
    "HallucinationRate",
    "NliGroundedness",
    "RagScore",
    "SemanticSimilarity",
]
