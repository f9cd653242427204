"""`watch` and `backlog`."""

import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import (
    BAD_SET_UP,
    EXIT_CODES,
    JsonOption,
    StoreOption,
    nearby,
    print_json,
)
from eval_pipeline.cli.running import DEFAULT_SUITE, SuiteArgument, load_suite
from eval_pipeline.engine import SuiteFile
from eval_pipeline.online import intake, watching
from eval_pipeline.online.watching import Attempt
from eval_pipeline.records import SetupError, Verdict
from eval_pipeline.reports import open_console, phrases, plain
from eval_pipeline.reports.watching import describe_attempt, describe_backlog
from eval_pipeline.store import Store

commands = typer.Typer()

_REASONS_SHOWN = 20
_SECONDS_BETWEEN_LOOKS = 60


@commands.command()
def watch(
    suite: SuiteArgument = DEFAULT_SUITE,
    store: StoreOption = None,
    once: Annotated[bool, typer.Option("--once", help="Score what is there, and end.")] = False,
    retry_now: Annotated[
        bool, typer.Option("--retry-now", help="Take up unfinished batches without their back-off.")
    ] = False,
) -> None:
    """Score the traces that arrive in a suite's watched folder, without Dagster.

    With --once, exits 2 if a batch crashed or was refused, and 3 if one is left unfinished.
    """
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    load_suite(suite, store)
    settings = _read(suite, store)
    folder = watching.watch_of(settings).folder_under(settings.folder)
    if folder.is_file() or (once and not folder.exists()):
        raise SetupError(f"There is no folder {nearby(folder)}. Check `watch:` in the suite.")
    if retry_now:
        watching.retry_now(settings)
    if once:
        raise typer.Exit(_once(suite, settings))
    _say(f"Watching {nearby(folder)} (Ctrl-C stops it).")
    with suppress(KeyboardInterrupt):
        _keep_watching(suite, store, settings)


@commands.command()
def backlog(
    suite: SuiteArgument = DEFAULT_SUITE,
    store: StoreOption = None,
    limit: Annotated[int, typer.Option(min=0, help="Of what was set aside.")] = _REASONS_SHOWN,
    json: JsonOption = False,
) -> None:
    """Show which watched traces are not scored yet, and what was set aside."""
    settings = _read(suite, store)
    opened, name = Store(settings.store), settings.name
    counts, reasons = intake.backlog(opened, name), intake.set_aside(opened, name, limit)
    failing, until = intake.failing_batches(opened, name), intake.read_until(opened, name)
    if json:
        batches = [each._asdict() for each in failing]
        print_json({**counts, "read_until": until, "failing": batches, "reasons": reasons})
        return
    _say(f"The folder was read at {until:%F %T} UTC." if until else "The folder is not read yet.")
    _say(describe_backlog(counts))
    for each in failing:
        tried = (
            f"{phrases.counted(each.attempts, 'attempt')}, next at {each.next_attempt:%F %T} UTC"
        )
        _say(f"Run {each.run_id}, {phrases.counted(each.traces, 'trace')}, {tried}. {each.reason}")
    _show_set_aside(reasons)


def _read(suite: Path, store: Path | None) -> SuiteFile:
    settings = SuiteFile.read(suite)
    settings.store = store or settings.store
    watching.watch_of(settings)
    return settings


def _once(suite: Path, settings: SuiteFile) -> int:
    began, store = time.time(), Store(settings.store)
    watching.catch_up(settings)
    if seconds := watching.seconds_until_quiet(settings, time.time()):
        _say(f"Waiting {phrases.duration(seconds)}, in case more spans come.")
        time.sleep(seconds)
    with watching.turn_to_score(settings) as has_turn:
        if not has_turn:
            raise SetupError(f"Another process is scoring `{settings.name}`. Let it, or stop it.")
        attempts = _score(suite, settings, float("inf"))
    _show_set_aside(intake.set_aside(store, settings.name, _REASONS_SHOWN, began))
    _say(describe_backlog(left := intake.backlog(store, settings.name)))
    if not all(each.result for each in attempts):
        return BAD_SET_UP
    return EXIT_CODES[Verdict.INCONCLUSIVE] if left["batched_traces"] else 0


def _keep_watching(suite: Path, store: Path | None, settings: SuiteFile) -> None:
    told_until, told_fault = time.time(), ""
    while True:
        try:
            settings = _read(suite, store)
            if watching.look(settings, time.time()):
                with watching.turn_to_score(settings, patience=0) as has_turn:
                    if has_turn:
                        _score(suite, settings, _SECONDS_BETWEEN_LOOKS)
            since, told_until = told_until, time.time()
            opened = Store(settings.store)
            _show_set_aside(intake.set_aside(opened, settings.name, _REASONS_SHOWN, since))
            told_fault = ""
        except (SetupError, OSError) as error:
            if str(error) != told_fault:
                _say(f"Nothing is scored until this is mended: {error}", "red")
            told_fault = str(error)
        time.sleep(max(0.1, watching.watch_of(settings).every.total_seconds()))


def _score(suite: Path, settings: SuiteFile, seconds: float) -> list[Attempt]:
    watching.catch_up(settings)
    attempts = []
    load = partial(load_suite, suite, settings.store)
    for attempt in watching.score_ready(settings, load, seconds=seconds):
        _say(describe_attempt(attempt), "yellow" if attempt.fault else "")
        attempts.append(attempt)
    return attempts


def _show_set_aside(reasons: list[str]) -> None:
    for reason in reversed(reasons):
        _say(f"Set aside: {reason}", "yellow")


def _say(text: str, style: str = "") -> None:
    open_console().print(plain(phrases.without_keys(text), style), soft_wrap=True)
