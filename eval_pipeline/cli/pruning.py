"""`prune`."""

import typer

commands = typer.Typer()
