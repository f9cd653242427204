"""A sheet of an Excel workbook, with every cell as text."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from eval_pipeline.datasets.file_formats.file import DataFile, Rows
from eval_pipeline.datasets.file_formats.headers import (
    LINES_TO_SEARCH,
    Likeness,
    column_names,
    is_row,
)
from eval_pipeline.datasets.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, MB, check_file_size
from eval_pipeline.records import SetupError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>]{0,100}(?<!/)>(?!</(?:\w+:)?c>)')
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def read(file: DataFile) -> Rows:
    from python_calamine import CalamineError

    try:
        _check_size(file)
        sheet = _chosen_sheet(file)
    except (CalamineError, *_DAMAGE) as error:
        raise SetupError(
            f"{file.name}: not a workbook that can be read ({error}). "
            'Save it again as "Excel Workbook", with no password.'
        ) from None
    if sheet is None:
        return
    place, grid = f"{file.name}, sheet {sheet.name}", _cells(sheet)
    above, _ = _find_header(grid, file)
    header = list(map(_text, grid[above]))
    columns = column_names(header, place)
    for number, values in enumerate(grid[above + 1 :], start=above + 2):
        cells = list(map(_text, values))
        if is_row(cells, header):
            yield f"{place}, row {number}", dict(zip(columns, cells, strict=False))


def _chosen_sheet(file: DataFile) -> "CalamineSheet | None":
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets, known_names = {}, {}
    with file.path.open("rb") as content, CalamineWorkbook.from_filelike(content) as book:
        for each in book.sheets_metadata:
            if each.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
            if sheet.start is not None:
                top = sheet.to_python(skip_empty_area=False, nrows=LINES_TO_SEARCH)
                is_shown = each.visible == SheetVisibleEnum.Visible
                sheets[each.name] = sheet
                known_names[each.name] = is_shown * _find_header(top, file)[1].known_names
    return sheets[file.choose_part(known_names, "sheet")] if sheets else None


def _cells(sheet: "CalamineSheet") -> list[list[Any]]:
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A cell that is merged down several rows is shown beside each, but stored only in the first.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            row[column : column + 1] = grid[top][column : column + 1]
    return grid


def _find_header(grid: list[list[Any]], file: DataFile) -> tuple[int, Likeness]:
    above, best = 0, Likeness()
    for index, values in enumerate(grid[:LINES_TO_SEARCH]):
        if (likeness := Likeness.of(map(_text, values), file.is_known)).replaces(best):
            above, best = index, likeness
    return above, best


def _text(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return str(value).upper()
        case float():
            # Excel shows 15 digits, so 0.1 + 0.2 is 0.3.
            return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
        case object(value=str(error)):  # Such as #N/A.
            return error
        case datetime.timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _check_size(file: DataFile) -> None:
    """Calamine lays out every cell up to the last, and ends the process if they do not fit."""
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
        size = sum(each.file_size for each in members)
        check_file_size(file.name, size, MAX_WORKBOOK_BYTES, "a workbook, once unpacked")
        for member in members:
            with archive.open(member) as xml:
                _check_extent(xml, file.name)


def _check_extent(xml: IO[bytes], name: str) -> None:
    height, width, last_column = 0, 0, b""
    for found in filter(None, map(_FILLED_CELL.findall, _blocks(xml))):
        columns, rows = map(set, zip(*found, strict=True))
        height = max(height, *map(int, rows))
        width, last_column = max((width, last_column), *((_number(c), c) for c in columns))
        if height * width > MAX_SHEET_CELLS:
            raise SetupError(
                f"{name}: a sheet reaches column {last_column.decode()} and row {height:,}, and "
                f"the limit is {MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
            )


def _blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """They overlap, so that each tag is whole in one of them."""
    block = b""
    while more := xml.read(MB):
        yield (block := block[-200:] + more)


def _number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
