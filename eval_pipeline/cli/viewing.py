"""`view`."""

from typing import Annotated

import typer

from eval_pipeline.cli.conventions import StoreOption, existing_store, nearby
from eval_pipeline.cli.receiving import HostOption
from eval_pipeline.viewer.links import DEFAULT_PORT

commands = typer.Typer()


@commands.command()
def view(
    host: HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT,
    store: StoreOption = None,
) -> None:
    """Serve pages that show runs and their rows, and take people's labels."""
    from eval_pipeline.online import guards, serving  # Starlette and uvicorn load slowly.
    from eval_pipeline.viewer.app import create_app
    from eval_pipeline.viewer.warming import warm_up

    token, opened = guards.token_for(host), existing_store(store)
    with serving.listen(host, port) as listener:
        warm_up()
        app, url = create_app(opened, token), serving.url_of(listener)
        typer.echo(f"The runs of {nearby(opened.path)} are at {url}/ (Ctrl-C stops it).")
        if token:
            typer.echo(f"Sign in with any name, and {guards.TOKEN_VARIABLE} as the password.")
        serving.server_of(app).run([listener])
