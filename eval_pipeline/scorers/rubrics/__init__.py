"""Rubrics: several criteria, judged in one call."""

from eval_pipeline.scorers.rubrics.dimension import Dimension
from eval_pipeline.scorers.rubrics.rubric import Rubric

__all__ = ["Dimension", "Rubric"]
