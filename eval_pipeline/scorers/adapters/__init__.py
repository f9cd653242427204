"""Other libraries' metrics, run through our client."""

from eval_pipeline.scorers.adapters.deepeval import DeepEval
from eval_pipeline.scorers.adapters.ragas import Ragas

__all__ = ["DeepEval", "Ragas"]
