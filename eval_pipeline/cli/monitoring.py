"""`drift`."""

import typer

commands = typer.Typer()
