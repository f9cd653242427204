"""The console, and the text and tables that every report prints on it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eval_pipeline.records.images import labelled
from eval_pipeline.records.values import to_text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PIPED_WIDTH = 160
_LEAST_COLUMN_WIDTH = 10


def open_console(*, stderr: bool = False) -> Console:
    """It reads no markup, so users' text stays text."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal and not console.is_jupyter:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def plain(value: Any, style: str = "") -> Text:
    """With control characters spelled out, so that an app's output cannot drive the terminal."""
    return Text(spelled_out(labelled(to_text(value))), style)


def spelled_out(text: str) -> str:
    return _CONTROLS.sub(lambda m: f"\\x{ord(m[0]):02x}", text)


def print_prose(console: Console, text: str, style: str = "") -> None:
    """Wrapped between words on a terminal. In a log each line stays whole, to be searched."""
    console.print(plain(text, style), soft_wrap=not console.is_terminal)


def print_table(console: Console, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """With more columns than fit, each row is a block with one line for each."""
    if len(columns) * _LEAST_COLUMN_WIDTH <= console.width:
        table = new_table(*columns)
        for row in rows:
            table.add_row(*map(_cell, row))
    else:
        table = labelled_grid()
        for row in rows:
            for column, value in zip(columns, row, strict=True):
                table.add_row(plain(column), _cell(value))
            table.add_row()
    console.print(table)


def new_table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(plain(column), overflow="fold")
    return table


def labelled_grid() -> Table:
    grid = Table.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    return grid


def _cell(value: Any) -> Text:
    if value is None:
        return Text("NULL", "dim")
    return plain(value if isinstance(value, dict | list) else str(value))
