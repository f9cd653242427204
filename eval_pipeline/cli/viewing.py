"""`view`."""

import typer

commands = typer.Typer()
