"""From scores to a verdict. Arithmetic only: no I/O.

The modules that need numpy are not listed here, so that importing the package stays quick.
"""

from eval_pipeline.analysis.aggregates import AGGREGATES, MONOTONE, Aggregate, by_name
from eval_pipeline.analysis.conditions import Condition
from eval_pipeline.analysis.counts import COUNTS, UNBOUNDED, describe_counts
from eval_pipeline.analysis.gates import Gate, Regression, Threshold, name_gates
from eval_pipeline.analysis.pass_rates import PassRate

__all__ = [
    "AGGREGATES",
    "COUNTS",
    "MONOTONE",
    "UNBOUNDED",
    "Aggregate",
    "Condition",
    "Gate",
    "PassRate",
    "Regression",
    "Threshold",
    "by_name",
    "describe_counts",
    "name_gates",
]
