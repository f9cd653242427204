"""`explain`."""

import typer

commands = typer.Typer()
