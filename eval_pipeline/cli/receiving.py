"""`receive` and `metrics`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from eval_pipeline.cli.conventions import StoreOption, nearby
from eval_pipeline.datasets import home_expanded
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
            metavar="[SUITE or FOLDER]",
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
    from eval_pipeline.online.receiver import TRACES_PATH, Limits, Receiver, receiver_app

    token = guards.token_for(host)
    folder, suite = _folder_and_suite(target)
    secrets = Secrets(os.environ)
    secrets.add([token] if token else [])
    with serving.listen(host, port) as listener:
        receiver = Receiver(folder, secrets, Limits())
        with closing(receiver.inbox):
            url = serving.url_of(listener)
            typer.echo(f"Receiving at {url}{TRACES_PATH} into {nearby(folder)} (Ctrl-C stops it).")
            serving.server_of(receiver_app(receiver, token)).run([listener])


def _folder_and_suite(target: Path) -> tuple[Path, SuiteFile | None]:
    is_suite = target.suffix in (".yaml", ".yml") or (target / "suite.yaml").exists()
    if not (is_suite or target.is_file()):
        return target.absolute(), None
    suite = SuiteFile.read(target)
    if not suite.watch:
        raise SetupError(f"{target} watches no folder. Add `watch: inbox/`, or name a folder.")
    return suite.folder / home_expanded(suite.watch.folder), suite
