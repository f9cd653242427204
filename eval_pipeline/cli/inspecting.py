"""`runs`, `show`, `sql` and `sync`."""

from itertools import islice
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import (
    JsonOption,
    StoreOption,
    as_json,
    existing_store,
    print_json,
)
from eval_pipeline.engine import Result
from eval_pipeline.records import SetupError, StoreError
from eval_pipeline.reports import (
    open_console,
    print_failing_rows,
    print_runs,
    print_slices,
    print_summary,
    print_table,
)

commands = typer.Typer()

_ROWS_IN_A_TABLE = 1000


@commands.command()
def runs(
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many runs.")] = 20,
    every: Annotated[
        bool, typer.Option("--all", help="Also watched runs, and side runs such as `pairwise`.")
    ] = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """List runs, newest first."""
    opened = existing_store(store)
    found = list(islice(opened.runs(suite, side_runs=every or bool(suite)), limit))
    if json:
        print_json([{"suite": run.suite} | as_json(Result(opened, run, j)) for run, j in found])
        return
    hidden = 0 if every or suite else len(opened.journals()) - len(opened.journals(side_runs=False))
    if found:
        print_runs(open_console(), (run for run, _ in found))
    elif not hidden:
        typer.echo(f"There are no runs{f' of {suite}' if suite else ''} in {opened.path}.")
    if hidden:
        typer.echo(f"Watched and other side runs are left out ({hidden:,}). --all lists them too.")


@commands.command()
def show(
    run: Annotated[str, typer.Argument(help="A run's id, or a part that only it has.")] = "latest",
    limit: Annotated[int, typer.Option(min=1, help="How many failing rows.")] = 10,
    slices: Annotated[int, typer.Option(min=1, help="How many slices of each metric.")] = 3,
    whole: Annotated[bool, typer.Option("--whole", help="Uncut texts, and stacks.")] = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Show a run's verdict, its worst slices by tag, and its failing rows with their rationales."""
    opened = existing_store(store)
    result = Result(opened, *opened.find(run))
    if json:
        details = {
            "slices": result.slices(),
            "flaky_rows": [row._asdict() for row in result.flaky_rows()],
            "failing_rows": [row._asdict() for row in result.failing_rows(limit)],
        }
        print_json(as_json(result) | details)
        return
    console = open_console()
    print_summary(console, result)
    print_slices(console, result, slices)
    print_failing_rows(console, result, limit, whole=whole)


@commands.command()
def sql(query: str, store: StoreOption = None, json: JsonOption = False) -> None:
    """Query the store in DuckDB's SQL.

    Its tables are runs, items, traces, spans, feedback, model_calls, metrics and labels.
    """
    if not query.strip():
        raise SetupError('The query is empty. Try: eval-pipeline sql "FROM metrics"')
    columns, rows = existing_store(store).sql(query)
    if json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
        return
    print_table(open_console(), columns, rows[:_ROWS_IN_A_TABLE])
    if len(rows) > _ROWS_IN_A_TABLE:
        typer.echo(f"These are {_ROWS_IN_A_TABLE:,} of {len(rows):,} rows. --json prints all.")


@commands.command()
def sync(
    store: StoreOption = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Load every run again.")] = False,
) -> None:
    """Load into evals.duckdb the runs that it lacks."""
    opened = existing_store(store)
    if obstacle := opened.sync(everything=rebuild):
        raise StoreError(
            f"{opened.database_path} was not updated: {obstacle}. Try again when it is free. "
            "If it is damaged, delete it: it is rebuilt from the journal."
        )
    typer.echo(f"{opened.database_path} is up to date.")
