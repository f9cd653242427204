"""Scorers of what an app retrieved, and of how its answer rests on that."""

from eval_pipeline.scorers.retrieval.citations import CitationAccuracy
from eval_pipeline.scorers.retrieval.claims import ContextPrecision, ContextRecall, Faithfulness
from eval_pipeline.scorers.retrieval.context import (
    RetrievalGroundedness,
    RetrievalRelevance,
    RetrievalSufficiency,
)
from eval_pipeline.scorers.retrieval.ranking import MRR, NDCG, PrecisionAtK, RecallAtK

__all__ = [
    "MRR",
    "NDCG",
    "CitationAccuracy",
    "ContextPrecision",
    "ContextRecall",
    "Faithfulness",
    "PrecisionAtK",
    "RecallAtK",
    "RetrievalGroundedness",
    "RetrievalRelevance",
    "RetrievalSufficiency",
]
