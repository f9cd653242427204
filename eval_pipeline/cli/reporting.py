"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import StoreOption, existing_store
from eval_pipeline.engine import Result

commands = typer.Typer()


@commands.command()
def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .html or .md.")],
    run: Annotated[str, typer.Argument(help="A run's id, or a part that only it has.")] = "latest",
    baseline: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Compare with it. By default, the suite's pinned run."),
    ] = None,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Put rows' text in Markdown. HTML always has it.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Write a run as one HTML file, or as Markdown for a pull request."""
    from eval_pipeline.viewer import reporting  # It loads numpy and Jinja.

    result = Result.load(run, existing_store(store).path)
    path = reporting.report(result, out, baseline, with_text=with_text)
    typer.echo(f"Wrote run {result.run_id} to {path}.")
