"""Scorers of what an app retrieved, and of how its answer rests on that."""

from eval_pipeline.scorers.retrieval.ranking import MRR, NDCG, PrecisionAtK, RecallAtK

__all__ = ["MRR", "NDCG", "PrecisionAtK", "RecallAtK"]
