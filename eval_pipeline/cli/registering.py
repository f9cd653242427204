"""`online`."""

import typer

commands = typer.Typer()
