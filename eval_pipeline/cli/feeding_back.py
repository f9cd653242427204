"""`training-data` and `priorities`."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eval_pipeline.cli.conventions import JsonOption, StoreOption, existing_store, print_json
from eval_pipeline.reports import open_console, phrases, print_table
from eval_pipeline.reports.console import print_prose

if TYPE_CHECKING:
    from eval_pipeline.review.feeding_back.ranking import Part, Priority

commands = typer.Typer()

_SHOWN = 10
_TOO_LITTLE = "too little data"


@commands.command("training-data")
def training_data(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl file.")],
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN...]", help="By default, the latest.")
    ] = None,
    format: Annotated[str, typer.Option(help="chat, preferences or weighted.")] = "chat",
    metric: Annotated[str | None, typer.Option(help="The reward, if there are several.")] = None,
    watched: Annotated[
        str | None,
        typer.Option(metavar="SUITE", help="Read this suite's watched traces. Its name."),
    ] = None,
    drop_overlap: Annotated[
        bool, typer.Option("--drop-overlap", help="Leave out what an evaluation set holds.")
    ] = False,
    evaluation_set: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this suite or dataset:NAME. Repeat for more."),
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Write rated answers as data to fine-tune on."""
    from eval_pipeline.review.feeding_back import training

    with warnings.catch_warnings(action="ignore", category=training.OverlapWarning):
        data = training.training_data(
            out,
            runs,
            format=format,
            metric=metric,
            watched=watched,
            drop_overlap=drop_overlap,
            evaluation_sets=evaluation_set,
            store=existing_store(store).path,
        )
    if json:
        print_json(data)
        return
    print_prose(open_console(), repr(data))
    if data.warning:
        warning = data.warning.replace("`drop_overlap`", "--drop-overlap")
        print_prose(open_console(stderr=True), f"Warning: {warning}", "yellow")


@commands.command()
def priorities(
    suite: Annotated[
        str | None, typer.Argument(metavar="[SUITE]", help="Its name. By default, all.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="TAG", help="A tag, or `suite`. By default, every tag.")
    ] = None,
    watched: Annotated[
        bool, typer.Option("--watched", help="Read watched traces, and not runs.")
    ] = False,
    last: Annotated[str, typer.Option(metavar="AGE", help="The window, up to now.")] = "7d",
    limit: Annotated[
        int | None, typer.Option(min=1, help=f"How many: {_SHOWN}, or all with --json.")
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Rank what to fix first, by errors, growth in latency and diversity of feedback."""
    from eval_pipeline.review.feeding_back import ranking

    folder = existing_store(store).path
    ranked = ranking.priorities(suite, by=by, watched=watched, last=last, store=folder)
    if json:
        print_json(ranked[:limit])
        return
    console, shown = open_console(), ranked[: limit or _SHOWN]
    columns = ("fix", "score", "errors a day", "P95 growth", "feedback entropy", "rows")
    print_table(console, columns, map(_cells, shown))
    notes = [
        f"Over the last {last}. The score is 0.4 errors + 0.3 growth + 0.3 entropy, each scaled "
        "to 0 to 1 as in the brackets."
    ]
    if any(map(_is_partial, shown)):
        notes.append("* The weighted mean of only the parts that have enough data.")
    if len(shown) < len(ranked):
        notes.append(
            f"These are the first {len(shown):,} of {len(ranked):,}. Raise --limit for more."
        )
    print_prose(console, "\n".join(["", *notes]), "dim")


def _cells(each: "Priority") -> tuple[str, ...]:
    return (
        f"{each.tag}={each.value}",
        _TOO_LITTLE if each.score is None else f"{each.score:.2f}{'*' * _is_partial(each)}",
        _beside(each.errors, phrases.number),
        _beside(each.latency, "{:+.0%}".format),
        _beside(each.diversity, "{:.2f} bits".format),
        f"{each.rows:,}",
    )


def _beside(part: "Part | None", spell: Callable[[float], str]) -> str:
    return f"{spell(part.raw)} ({part.scaled:.2f})" if part else _TOO_LITTLE


def _is_partial(each: "Priority") -> bool:
    return each.score is not None and None in (each.errors, each.latency, each.diversity)
