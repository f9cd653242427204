"""`plan`."""

import typer

commands = typer.Typer()
