"""What watching a folder has done, and has left, in words."""

from collections.abc import Mapping

from eval_pipeline.online.watching import Attempt
from eval_pipeline.reports.phrases import counted, number

_BACKLOG = {
    "unread_bytes": ("byte", "unread"),
    "waiting_traces": ("trace", "waiting"),
    "batched_traces": ("trace", "in unfinished batches"),
}


def describe_backlog(backlog: Mapping[str, int]) -> str:
    parts = [
        f"{counted(backlog[k], noun)} {at}" for k, (noun, at) in _BACKLOG.items() if backlog[k]
    ]
    aside = f" Set aside: {backlog['set_aside']:,}." if backlog["set_aside"] else ""
    return f"Backlog: {', '.join(parts) or 'none'}.{aside}"


def describe_attempt(attempt: Attempt) -> str:
    head = f"Run {attempt.batch.run_id}, {counted(attempt.batch.traces, 'trace')}"
    if attempt.fault or not attempt.result:
        return f"{head}, will be taken up again. {attempt.fault}"
    figures = [
        f"{name} {number(value)}" if name.endswith("/mean") else f"{name} {value:,.0f}"
        for name, value in attempt.result.metrics.items()
        if name.endswith("/mean") or (name.endswith("/error_count") and value)
    ]
    return f"{head}: {', '.join(figures) or 'no metric has a value'}"
