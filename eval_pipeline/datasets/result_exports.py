"""A row that `export` wrote, as data for another run."""

import re
from collections.abc import Mapping
from typing import Any

from eval_pipeline.datasets.cells import is_empty
from eval_pipeline.datasets.columns import FIELDS
from eval_pipeline.records import Failure, SetupError

CUT = "… [cut to fit a cell, from {:,} characters]"
"""Ends a cell of a workbook that does not hold all of its text."""

_IS_CUT = re.compile(re.escape(CUT.format(0)).replace("0", r"[\d,]+") + r"\Z")
_MARKS = ("id", "repeat", "trace_id", "app_error")
_OF_A_SCORE = ("/value", "/state", "/rationale", "/error_code", "/error_message")


def is_exported(row: Mapping[Any, Any]) -> bool:
    return "app_error" in row and all(mark in row for mark in _MARKS)


def as_data(row: Mapping[Any, Any]) -> tuple[dict[Any, Any], Failure | None]:
    """Without the old run's scores, which would become tags. A crash stays a crash."""
    kept = {
        column: cell
        for column, cell in row.items()
        if column not in ("trace_id", "app_error") and not str(column).endswith(_OF_A_SCORE)
    }
    for column in FIELDS.intersection(kept):
        if isinstance(cell := kept[column], str) and _IS_CUT.search(cell[-80:]):
            raise SetupError(f"its `{column}` was cut to fit a cell. Export to `.jsonl` instead.")
    failure = None if is_empty(row["app_error"]) else Failure("AppError", str(row["app_error"]))
    if (failure or is_empty(row["trace_id"])) and is_empty(kept.get("outputs")):
        kept["outputs"] = None
    return kept, failure
