"""`compare` and `baseline`."""

import typer

commands = typer.Typer()
