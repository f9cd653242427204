"""The `eval-pipeline` command."""

import sys
import traceback
from io import TextIOWrapper

import typer
from rich.text import Text

from eval_pipeline.cli import (
    agreeing,
    comparing,
    explaining,
    exporting,
    feeding_back,
    inspecting,
    listing,
    managing,
    monitoring,
    planning,
    preferring,
    previewing,
    pruning,
    receiving,
    registering,
    reporting,
    reviewing,
    running,
    serving,
    starting,
    validating,
    viewing,
    watching,
)
from eval_pipeline.cli.conventions import BAD_SET_UP
from eval_pipeline.records import SetupError, StoreError
from eval_pipeline.reports import open_console, phrases, plain

app = typer.Typer(
    name="eval-pipeline",
    help="Evaluate an LLM app, and learn whether it may ship.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (
    starting,
    previewing,
    validating,
    planning,
    running,
    serving,
    inspecting,
    viewing,
    reporting,
    explaining,
    comparing,
    reviewing,
    agreeing,
    feeding_back,
    preferring,
    listing,
    receiving,
    watching,
    registering,
    monitoring,
    managing,
    exporting,
    pruning,
):
    app.add_typer(group.commands)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # It may not be UTF-8.
    try:
        app()
    except (SetupError, StoreError) as error:
        _exit_with(str(error))
    except Exception:
        # Python's own exit code, 1, would read as a failed verdict.
        _exit_with(traceback.format_exc())


def _exit_with(error: str) -> None:
    text = Text.assemble(("Error: ", "bold red"), plain(phrases.without_keys(error)))
    open_console(stderr=True).print(text, soft_wrap=True)
    sys.exit(BAD_SET_UP)
