"""Takes in the traces of a watched folder, so that each is scored once."""

from eval_pipeline.online.intake.accounts import (
    backlog,
    failing_batches,
    read_until,
    set_aside,
    trim_ledger,
    unfinished_run_ids,
)

__all__ = [
    "backlog",
    "failing_batches",
    "read_until",
    "set_aside",
    "trim_ledger",
    "unfinished_run_ids",
]
