"""`receive` and `metrics`."""

import math
import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import StoreOption, existing_store, nearby
from eval_pipeline.engine import SuiteFile
from eval_pipeline.records import Secrets, SetupError
from eval_pipeline.store import Store

commands = typer.Typer()

HostOption = Annotated[str, typer.Option(help="Beyond loopback, set EVAL_PIPELINE_TOKEN.")]


@commands.command()
def receive(
    target: Annotated[
        Path,
        typer.Argument(
            metavar="SUITE or FOLDER",
            help="A suite with `watch:`, or the folder to write to. By default, suite.yaml.",
            show_default=False,
        ),
    ] = Path("suite.yaml"),
    host: HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 4318,
    store: StoreOption = None,
) -> None:
    """Take OpenTelemetry traces over HTTP into a watched folder, and serve /metrics."""
    from eval_pipeline.online import guards, serving  # Starlette and uvicorn load slowly.
    from eval_pipeline.online.metrics import metrics_route, of_receiver
    from eval_pipeline.online.receiver import TRACES_PATH, Limits, Receiver, receiver_app

    token = guards.token_for(host)
    folder, suite = _folder_and_suite(target)
    stored = Store(store or (suite.store if suite else None))
    secrets = Secrets(os.environ)
    secrets.add([token] if token else [])
    with serving.listen(host, port) as listener:
        receiver = Receiver(folder, secrets, Limits())
        route = metrics_route(
            stored, _watched(suite), lambda: of_receiver(receiver.spans, receiver.answers)
        )
        with closing(receiver.inbox):
            url = serving.url_of(listener)
            typer.echo(f"Receiving at {url}{TRACES_PATH} into {nearby(folder)} (Ctrl-C stops it).")
            typer.echo(f"The metrics of {nearby(stored.path)} are at {url}/metrics.")
            serving.server_of(receiver_app(receiver, token, [route])).run([listener])


@commands.command()
def metrics(
    suite: Annotated[Path | None, typer.Argument(help="A suite, for its store.")] = None,
    host: HostOption = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /metrics, and do not print.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Print a store's metrics in OpenMetrics, or serve them with no receiver."""
    from starlette.applications import Starlette

    from eval_pipeline.online import guards, serving
    from eval_pipeline.online.metrics import metrics_route, scrape

    read = SuiteFile.read(suite) if suite else None
    stored = Store(store or read.store) if read else existing_store(store)
    if port is None:
        typer.echo(scrape(stored, _watched(read), seconds=math.inf), nl=False)
        return
    token = guards.token_for(host)
    app = guards.Guarded(Starlette(routes=[metrics_route(stored, _watched(read))]), token)
    with serving.listen(host, port) as listener:
        url = f"{serving.url_of(listener)}/metrics"
        typer.echo(f"The metrics of {nearby(stored.path)} are at {url} (Ctrl-C stops it).")
        serving.server_of(app).run([listener])


def _watched(suite: SuiteFile | None) -> list[str]:
    return [suite.name] if suite and suite.watch else []


def _folder_and_suite(target: Path) -> tuple[Path, SuiteFile | None]:
    is_suite = target.suffix in (".yaml", ".yml") or (target / "suite.yaml").exists()
    if not (is_suite or target.is_file()):
        return target.absolute(), None
    suite = SuiteFile.read(target)
    if not suite.watch:
        raise SetupError(f"{target} watches no folder. Add `watch: inbox/`, or name a folder.")
    return suite.watch.folder_under(suite.folder), suite
