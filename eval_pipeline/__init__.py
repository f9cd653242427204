"""Evaluate an LLM app, and learn whether it may ship."""

from eval_pipeline.apps import to_predict_fn
from eval_pipeline.datasets import load_traces
from eval_pipeline.datasets.managed import ManagedDataset
from eval_pipeline.engine import Progress, Result, Suite
from eval_pipeline.evaluation import evaluate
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
    "dump_scorer",
    "evaluate",
    "load_scorer",
    "load_traces",
    "make_judge",
    "scorer",
    "to_otlp",
    "to_otlp_protobuf",
    "to_predict_fn",
    "trace",
]
