"""`receive`."""

import typer

commands = typer.Typer()
