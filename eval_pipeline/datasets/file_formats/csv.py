"""CSV and TSV, with every cell kept as the text that it is."""

import codecs
import csv
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from eval_pipeline.datasets.bad_rows import BadRow
from eval_pipeline.datasets.file_formats.file import DataFile, Rows
from eval_pipeline.datasets.file_formats.headers import (
    LINES_TO_SEARCH,
    Likeness,
    column_names,
    is_row,
)
from eval_pipeline.datasets.limits import MAX_ROW_BYTES, TOO_LARGE
from eval_pipeline.datasets.text import read_lines
from eval_pipeline.records import SetupError
from eval_pipeline.records.formulas import unguarded

_CHARACTERS_TO_SEARCH = 10_000


class _Header(NamedTuple):
    """A line, read as if it were the header."""

    lines_above: int
    delimiter: str
    is_spaced: bool = False
    """Does a space follow its delimiters, as people type them?"""
    likeness: Likeness = Likeness()


def read(file: DataFile, delimiters: str = ",;\t|") -> Rows:
    """Rows are numbered as a spreadsheet numbers them."""
    lines = _whole_lines(file)
    top = list(islice(lines, LINES_TO_SEARCH))
    header = _find_header(top, delimiters, file)
    records = _records(chain(top[header.lines_above :], lines), header, file.name)
    if _is_ours(file):
        records = ((origin, list(map(unguarded, cells))) for origin, cells in records)
    _, header_cells = next(records, ("", []))
    columns = column_names(header_cells, file.name)
    width = len(columns)
    for origin, cells in records:
        if not is_row(cells, header_cells):
            continue
        if len(cells) != width and (cause := _misfit(cells, width, header.delimiter)):
            # Any cell after the first may have moved to another's column.
            yield origin, BadRow(cause, cells, dict(zip(columns[:1], cells[:-1], strict=False)))
        else:
            yield origin, dict(zip_longest(columns, cells[:width]))


def read_tabbed(file: DataFile) -> Rows:
    return read(file, "\t,;|")


def _is_ours(file: DataFile) -> bool:
    """We write a byte-order mark and a quoted header. Elsewhere an apostrophe is the user's."""
    with file.path.open("rb") as content:
        return content.read(4) == codecs.BOM_UTF8 + b'"'


def _whole_lines(file: DataFile) -> Iterator[str]:
    for number, line in enumerate(read_lines(file.path, file.name), start=1):
        if len(line) > MAX_ROW_BYTES:
            raise SetupError(f"{file.name}, line {number}: {TOO_LARGE}")
        yield line


def _find_header(lines: list[str], delimiters: str, file: DataFile) -> _Header:
    header = _Header(0, delimiters[0])
    for index, line in enumerate(lines):
        readings = (_as_header(line, index, delimiter, file) for delimiter in delimiters)
        candidate = max(readings, key=lambda each: each.likeness)
        if line.strip(f"{delimiters} \r\n") and candidate.likeness.replaces(header.likeness):
            header = candidate
        if header.likeness.known_names and line.count('"') % 2:
            break  # The next lines are within a cell, which may hold a table of its own.
    return header


def _as_header(line: str, index: int, delimiter: str, file: DataFile) -> _Header:
    reader = csv.reader([line[:_CHARACTERS_TO_SEARCH]], delimiter=delimiter, skipinitialspace=True)
    likeness = Likeness.of(next(reader, []), file.is_known)
    is_spaced = 0 < line.count(f"{delimiter} ") >= likeness.names - 1
    return _Header(index, delimiter, is_spaced, likeness)


def _records(lines: Iterator[str], header: _Header, name: str) -> Iterator[tuple[str, list[str]]]:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    number = header.lines_above + 1
    try:
        for cells in csv.reader(
            lines, delimiter=header.delimiter, skipinitialspace=header.is_spaced, strict=True
        ):
            yield f"{name}, row {number}", cells
            number += 1
    except csv.Error as error:
        raise SetupError(
            f"{name}, row {number}: a quoted cell does not end where it should ({error}). "
            'Close it, and write a quote within it as "".'
        ) from None


def _misfit(cells: list[str], width: int, delimiter: str) -> str | None:
    """Empty cells at the end of a row may be left off, or be too many."""
    if any(map(str.strip, cells[width:])):
        return (
            f"it has {len(cells)} cells, and the header has {width}. Put double quotes "
            f"around a cell that holds {delimiter!r}, or give each column a name."
        )
    if len(cells) == 1:
        return (
            f"it has 1 cell, and the header has {width}. Delete the line if it is not "
            "a row, or put double quotes around a cell that spans lines."
        )
    return None
