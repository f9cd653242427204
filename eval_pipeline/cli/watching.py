"""`watch`."""

import typer

commands = typer.Typer()
