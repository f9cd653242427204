"""`compare` and `baseline`."""

from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import (
    EXIT_CODES,
    JsonOption,
    StoreOption,
    existing_store,
    print_json,
)
from eval_pipeline.engine import Result
from eval_pipeline.engine.baselines import export_baseline, why_unfit
from eval_pipeline.records import SetupError, Verdict
from eval_pipeline.reports import open_console, print_runs
from eval_pipeline.store import Store
from eval_pipeline.store.baselines import pin, pinned_runs

commands = typer.Typer()

_PIN = "Pin one: eval-pipeline baseline RUN"


@commands.command()
def compare(
    candidate: Annotated[
        str, typer.Argument(help="A run's id, or a part that only it has.")
    ] = "latest",
    baseline: Annotated[
        str | None, typer.Argument(help="By default, the run that is pinned for its suite.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many ids of each kind to list.")] = 5,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Say of each metric whether it got better.

    Exits 3 if no metric could be compared. To fail on a regression, use a `max_drop` gate.
    """
    from eval_pipeline.reports.comparison import comparison_as_json, print_comparison
    from eval_pipeline.review import comparing  # These load numpy.

    opened = existing_store(store)
    result = Result.load(candidate, opened.path)
    if not (baseline := baseline or pinned_runs(opened).get(result.run.suite)):
        raise SetupError(
            f"`{result.run.suite}` has no baseline. {_PIN}. "
            "Or name both runs: eval-pipeline compare CANDIDATE BASELINE"
        )
    comparison = comparing.compare(result, baseline)
    if json:
        print_json(comparison_as_json(comparison))
    else:
        print_comparison(open_console(), comparison, limit)
    if not comparison:
        raise typer.Exit(EXIT_CODES[Verdict.INCONCLUSIVE])


@commands.command()
def baseline(
    run: Annotated[
        str | None, typer.Argument(help="A run's id, or `latest`. Without it, show the pins.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write it as a file to commit.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it failed, is inconclusive or is partial.")
    ] = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Pin a run as its suite's baseline, for `compare` and for `max_drop` gates."""
    opened = existing_store(store)
    if run:
        result = _fit_to_pin(Result.load(run, opened.path), force)
        if out:
            export_baseline(result, out)
        pin(opened, result.run)
        pins = {result.run.suite: result.run_id}
    else:
        pins = pinned_runs(opened)
        if out:
            export_baseline(_only_pin(opened, pins), out)

    if json:
        print_json({"baselines": pins, "file": out and str(out)})
    elif pins:
        typer.echo("Pinned as the baseline:")
        print_runs(open_console(), (opened.find(run_id)[0] for run_id in pins.values()))
        if out:
            typer.echo(f"Wrote {out}. Commit it, and name it in the suite as `baseline:`.")
    else:
        typer.echo(f"No run is pinned. {_PIN}")


def _fit_to_pin(result: Result, force: bool) -> Result:
    if not result.run.summaries:
        raise SetupError(f"Run {result.run_id} has no metrics. Finish it first.")
    if not force and (why := why_unfit(result.run)):
        raise SetupError(
            f"Run {result.run_id} {why}, so it was not pinned. To pin it anyway, add --force.\n"
            f"{result.reason}"
        )
    return result


def _only_pin(store: Store, pins: dict[str, str]) -> Result:
    if len(pins) != 1:
        raise SetupError("Name the run to write: eval-pipeline baseline RUN --out FILE")
    (run_id,) = pins.values()
    return Result.load(run_id, store.path)
