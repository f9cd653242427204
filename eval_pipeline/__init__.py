"""Evaluate an LLM app, and learn whether it may ship."""

from importlib import import_module
from typing import TYPE_CHECKING

from eval_pipeline.apps import to_predict_fn
from eval_pipeline.datasets import load_traces
from eval_pipeline.datasets.managed import ManagedDataset
from eval_pipeline.engine import Progress, Result, Suite
from eval_pipeline.evaluation import evaluate, plan
from eval_pipeline.llm import Model
from eval_pipeline.records import (
    Failure,
    Feedback,
    SetupError,
    Source,
    SourceType,
    Span,
    SpanType,
    StoreError,
    Trace,
)
from eval_pipeline.scorers import Scorer, dump_scorer, load_scorer, make_judge, scorer
from eval_pipeline.simulation import ConversationSimulator
from eval_pipeline.tracing import trace
from eval_pipeline.tracing.otlp import to_otlp, to_otlp_protobuf

if TYPE_CHECKING:
    from eval_pipeline.orchestration.pruning import prune
    from eval_pipeline.reports.explaining import explain, plan_explanation
    from eval_pipeline.reports.exporting import export, export_ratings
    from eval_pipeline.review.agreeing import agreement
    from eval_pipeline.review.aligning import align
    from eval_pipeline.review.comparing import compare
    from eval_pipeline.review.feeding_back.failures import add_reviewed
    from eval_pipeline.review.feeding_back.ranking import priorities
    from eval_pipeline.review.feeding_back.training import training_data
    from eval_pipeline.review.judge_table import compare_judges
    from eval_pipeline.review.labelling import add_labels
    from eval_pipeline.review.preferring import pairwise
    from eval_pipeline.review.queue import review_queue
    from eval_pipeline.review.weighing import learn_weights
    from eval_pipeline.viewer.reporting import report
else:
    _LOADED_LATE = {
        "add_labels": "review.labelling",
        "add_reviewed": "review.feeding_back.failures",
        "agreement": "review.agreeing",
        "align": "review.aligning",
        "compare": "review.comparing",
        "compare_judges": "review.judge_table",
        "export": "reports.exporting",
        "export_ratings": "reports.exporting",
        "explain": "reports.explaining",
        "learn_weights": "review.weighing",
        "pairwise": "review.preferring",
        "priorities": "review.feeding_back.ranking",
        "plan_explanation": "reports.explaining",
        "prune": "orchestration.pruning",
        "review_queue": "review.queue",
        "report": "viewer.reporting",
        "training_data": "review.feeding_back.training",
    }

    def __getattr__(name):
        """These load numpy or Dagster, so they wait until they are asked for."""
        if name not in _LOADED_LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"eval_pipeline.{_LOADED_LATE[name]}"), name)


__all__ = [
    "ConversationSimulator",
    "Failure",
    "Feedback",
    "ManagedDataset",
    "Model",
    "Progress",
    "Result",
    "Scorer",
    "SetupError",
    "Source",
    "SourceType",
    "Span",
    "SpanType",
    "StoreError",
    "Suite",
    "Trace",
    "add_labels",
    "add_reviewed",
    "agreement",
    "align",
    "compare",
    "compare_judges",
    "dump_scorer",
    "evaluate",
    "explain",
    "export",
    "export_ratings",
    "learn_weights",
    "load_scorer",
    "load_traces",
    "make_judge",
    "pairwise",
    "plan",
    "plan_explanation",
    "priorities",
    "prune",
    "report",
    "review_queue",
    "scorer",
    "to_otlp",
    "to_otlp_protobuf",
    "to_predict_fn",
    "trace",
    "training_data",
]
