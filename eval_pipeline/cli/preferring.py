"""`pairwise` and `judges`."""

import typer

commands = typer.Typer()
