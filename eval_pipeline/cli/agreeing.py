"""`agreement` and `label`."""

from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import JsonOption, StoreOption, existing_store, print_json
from eval_pipeline.engine import Result
from eval_pipeline.reports import open_console, phrases
from eval_pipeline.reports.agreement import print_agreement
from eval_pipeline.reports.console import print_prose

commands = typer.Typer()

RunArgument = Annotated[str, typer.Argument(help="A run's id, or a part that only it has.")]


@commands.command()
def agreement(
    metric: Annotated[str, typer.Argument(help="The judge's, such as correctness.")],
    run: RunArgument = "latest",
    labels: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY",
            help="A key of the rows, once for each rater. By default human, or the stored labels.",
        ),
    ] = None,
    random_sample: Annotated[
        bool, typer.Option("--random-sample", help="The rows with that key were drawn at random.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many disagreements.")] = 10,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Set a judge against people's labels."""
    from eval_pipeline.review import agreeing

    result = Result.load(run, existing_store(store).path)
    fit = agreeing.agreement(result, metric, labels or "human", random_sample=random_sample)
    if json:
        print_json(vars(fit) | {"rater_kappas": [pair._asdict() for pair in fit.rater_kappas]})
    else:
        print_agreement(open_console(), fit, limit)


@commands.command()
def label(
    file: Annotated[Path, typer.Argument(help="A sheet from `review`, or any with id and label.")],
    run: Annotated[
        str | None, typer.Argument(help="A run's id. By default the sheet's, or the latest.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Needed where the run has several.")] = None,
    rater: Annotated[str, typer.Option(help="Whose labels they are.")] = "human",
    random_sample: Annotated[
        bool | None,
        typer.Option("--random-sample/--no-random-sample", help="Were the rows drawn at random?"),
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Store people's labels of a run's outputs."""
    from eval_pipeline.review.labelling import add_rows, rows_in, run_named_in

    folder, rows = existing_store(store).path, rows_in(file)
    result = Result.load(run or run_named_in(rows) or "latest", folder)
    count, notes = add_rows(result, rows, metric, rater, random_sample)
    if json:
        print_json({"run_id": result.run_id, "labels": count} | ({"notes": notes} if notes else {}))
    else:
        typer.echo(f"Stored {phrases.counted(count, 'label')} for run {result.run_id}.")
        for note in notes:
            print_prose(open_console(), note)
