"""Batches of watched traces, and scorers that can be registered."""

from pathlib import Path

from eval_pipeline import Span, Suite, Trace, scorer
from eval_pipeline.online.scoring import score_batch
from eval_pipeline.records.runs import new_run_id


@scorer
def is_right(outputs) -> bool:
    return "WRONG" not in outputs


@scorer
def is_short(outputs) -> bool:
    return len(outputs) < 80


def traced(number, outputs="Fine.", error=None, **fields):
    root = Span("chat", inputs={"question": f"q{number}"}, outputs=outputs, error=error)
    return Trace([root], f"trace-{number}", **fields)


def batch_of(traces):
    path = Path(f"{new_run_id()}.jsonl")
    path.write_text("\n".join(trace.to_json() for trace in traces))
    return path


def suite_of(*scorers, **fields):
    return Suite(name="shop", data=None, scorers=list(scorers), **fields)


def scored(suite, traces, **options):
    return score_batch(suite, batch_of(traces), new_run_id(), **options)


def ids_in(result, name, state="scored"):
    rows = result.result_df
    return set(rows.id[rows[f"{name}/state"] == state])
