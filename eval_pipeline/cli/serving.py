"""`ui`, `daemon` and `alerts`."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from filelock import FileLock, Timeout

from eval_pipeline.cli.conventions import StoreOption, nearby
from eval_pipeline.engine import SUITES_VARIABLE, SuiteFile, find_suite_files
from eval_pipeline.online.alerts import outboxes, try_out
from eval_pipeline.online.declarations import last_good
from eval_pipeline.online.samplers import Chosen
from eval_pipeline.records import Problems, SetupError
from eval_pipeline.store import DEFAULT_FOLDER, STORE_VARIABLE, Store

commands = typer.Typer()

# Two of Dagster's warnings would mislead here: to use `dg dev`, which needs a `dg` project, and
# that a dagster.yaml in this folder goes unread.
_DAGSTER_DEV = (
    *("-W", "ignore:Function `dev_command` is superseded"),
    *("-m", "dagster", "dev", "--log-level", "error"),
    *("--module-name", "eval_pipeline.definitions"),
)
_DAGSTER_DAEMON = (
    *("-m", "dagster._daemon", "run", "--log-level", "warning"),
    *("--module-name", "eval_pipeline.definitions"),
)

SuitesArgument = Annotated[
    list[Path] | None, typer.Argument(help="By default, each *suite.yaml under this folder.")
]


@commands.command()
def ui(
    suites: SuitesArgument = None,
    store: StoreOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
    host: Annotated[str, typer.Option(help="Dagster's UI has no login.")] = "127.0.0.1",
) -> None:
    """Start Dagster's web server and daemon over the store."""
    from eval_pipeline.online.serving import listen  # Starlette and uvicorn load slowly.

    paths = _suite_files(suites or find_suite_files(Path()))
    listen(host, port).close()
    for problem in _unset_webhooks(paths):
        typer.echo(problem, err=True)
    address = ("--host", host, "--port", str(port))
    greeting = f"Starting Dagster at http://{host}:{port}/asset-groups (Ctrl-C stops it)."
    _become([*_DAGSTER_DEV, *address], paths, store, greeting)


@commands.command()
def daemon(suites: SuitesArgument = None, store: StoreOption = None) -> None:
    """Run the suites' schedules, watching and alerts, with no web server."""
    paths = _suite_files(suites or find_suite_files(Path()))
    # With no last good declarations, what a broken suite declares would never run, unseen.
    problems = Problems()
    for path in paths:
        with problems.gathering():
            settings = _settings(path) or SuiteFile.read(path)
            Chosen(settings.policies.sampler)
    problems.add(*_unset_webhooks(paths))
    problems.raise_any()
    _become(_DAGSTER_DAEMON, paths, store, "Starting Dagster's daemon (Ctrl-C stops it).")


@commands.command()
def alerts(
    suite: Annotated[Path, typer.Argument()] = Path("suite.yaml"),
    store: StoreOption = None,
    test: Annotated[bool, typer.Option("--test", help="Send each webhook a message.")] = False,
) -> None:
    """Show which of a suite's alerts are firing, and which are not yet sent."""
    settings = _settings(suite) or SuiteFile.read(suite)
    if not settings.alerts:
        raise SetupError(f"{suite} has no `alerts`. Add `alerts: {{url_env: ALERT_WEBHOOK}}`.")
    problems = Problems()
    for outbox in outboxes(settings, Store(store or settings.store)):
        name, standing = outbox.webhook.name, outbox.read()
        typer.echo(f"{name}: firing: {', '.join(standing.firing) or 'nothing'}")
        if standing.cause:
            typer.echo(f"{name}: {len(standing.waiting)} not yet sent, as {standing.cause}")
        if test and (setback := try_out(outbox.webhook, settings.name)):
            problems.add(f"{name}: the test did not arrive, as {setback.cause}.")
        elif test:
            typer.echo(f"{name}: the test arrived")
    problems.raise_any()


def _become(
    arguments: Sequence[str], paths: list[Path], store: Path | None, greeting: str
) -> NoReturn:
    from eval_pipeline.orchestration import prepare_home  # Dagster loads slowly.

    first, *others = dict.fromkeys(Store(store or _store_of(path)).path for path in paths)
    home = prepare_home(Store(first))
    environment = {
        **os.environ,
        SUITES_VARIABLE: os.pathsep.join(map(str, paths)),
        "DAGSTER_HOME": str(home),
        **({STORE_VARIABLE: str(first)} if store else {}),
    }
    if others:
        typer.echo(
            f"Of the runs made from the command line, only those in {nearby(first)} are shown, "
            f"not those in {', '.join(map(nearby, others))}. "
            f"To see all together, give the suites one `store`, or set {STORE_VARIABLE}."
        )
    # The process that this one becomes keeps the lock until it ends.
    lock = FileLock(home / "daemon.lock", on_acquired=lambda fd: os.set_inheritable(fd, True))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SetupError(
            f"`ui` or `daemon` is already running over {nearby(first)}, and two would start the "
            "same runs. Stop it first."
        ) from None
    typer.echo(greeting)
    # A script's background job ignores SIGINT, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, [sys.executable, *arguments], environment)


def _suite_files(named: list[Path]) -> list[Path]:
    if not named:
        raise SetupError("There is no suite.yaml here. Name one, or make one: eval-pipeline init")
    paths = [(path / "suite.yaml" if path.is_dir() else path).resolve() for path in named]
    if missing := [path for path in paths if not path.exists()]:
        raise SetupError(*(f"There is no file {path}. Check the path." for path in missing))
    return list(dict.fromkeys(paths))


def _settings(suite: Path) -> SuiteFile | None:
    with suppress(SetupError):  # Dagster shows what is wrong with it.
        return SuiteFile.read(suite)
    return last_good(suite)


def _store_of(suite: Path) -> Path | None:
    if settings := _settings(suite):
        return settings.store
    return None if os.environ.get(STORE_VARIABLE) else suite.parent / DEFAULT_FOLDER


def _unset_webhooks(paths: list[Path]) -> list[str]:
    return [
        f"{nearby(path)}: no alert can be sent, as {webhook.url_env} holds no URL. Set it."
        for path in paths
        if (settings := _settings(path))
        for webhook in settings.alerts
        if webhook.address() is None
    ]
