"""Scorers that are plain code: they ask no model, cost nothing, and always say the same."""

from eval_pipeline.scorers.rules.length import ResponseLength
from eval_pipeline.scorers.rules.matching import Contains, ExactMatch, RegexMatch
from eval_pipeline.scorers.rules.numeric import NumericMatch
from eval_pipeline.scorers.rules.overlap import Bleu, Chrf, Levenshtein, RougeL, TokenF1
from eval_pipeline.scorers.rules.pii import PIIDetection
from eval_pipeline.scorers.rules.spending import Cost, Latency, TokenUsage
from eval_pipeline.scorers.rules.structured import JsonMatch, JsonSchema

__all__ = [
    "Bleu",
    "Chrf",
    "Contains",
    "Cost",
    "ExactMatch",
    "JsonMatch",
    "JsonSchema",
    "Latency",
    "Levenshtein",
    "NumericMatch",
    "PIIDetection",
    "RegexMatch",
    "ResponseLength",
    "RougeL",
    "TokenF1",
    "TokenUsage",
]
