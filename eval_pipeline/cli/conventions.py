"""What the commands have in common."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from eval_pipeline.engine import Result, find_suite_files
from eval_pipeline.records import SetupError, Verdict
from eval_pipeline.records.values import to_json
from eval_pipeline.store import DEFAULT_FOLDER, STORE_VARIABLE, Store

BAD_SET_UP = 2
EXIT_CODES: dict[str, int] = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCONCLUSIVE: 3}

StoreOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help=f"The store. By default {STORE_VARIABLE}, or the suite's {DEFAULT_FOLDER}.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def existing_store(path: Path | None) -> Store:
    """The one named, the one here, or else the only one beside a suite under this folder."""
    store = Store(path)
    if store.exists:
        return store
    if not (path or os.environ.get(STORE_VARIABLE)):
        beside = {suite.parent / DEFAULT_FOLDER for suite in find_suite_files(Path())}
        found = sorted(folder for folder in beside if Store(folder).exists)
        if len(found) == 1:
            return Store(found[0])
        if found:
            raise SetupError(f"Choose a store with --store: {', '.join(map(str, found))}.")
    raise SetupError(
        f"There is no store at {store.path}. Name one with --store, or first `eval-pipeline run`."
    )


def nearby(path: Path) -> str:
    """As one would type it here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def print_json(value: Any) -> None:
    typer.echo(to_json(value))


def as_json(result: Result) -> dict[str, Any]:
    run = result.run
    return {
        "run_id": result.run_id,
        "verdict": result.verdict,
        "reason": result.reason,
        "metrics": result.metrics,
        "intervals": result.intervals,
        "standard_errors": result.standard_errors,
        "flaky_counts": {summary.name: summary.flaky for summary in run.summaries if summary.flaky},
        "gates": run.gates,
        "status": run.status,
        "partial": run.partial,
        "parent_run_id": run.parent_run_id,
        "usage": run.usage,
        "notes": run.notes,
    }
