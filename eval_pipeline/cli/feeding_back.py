"""`training-data` and `priorities`."""

import typer

commands = typer.Typer()
