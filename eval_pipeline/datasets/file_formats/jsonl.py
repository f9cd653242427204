"""JSON Lines."""

import json
from typing import Any

from eval_pipeline.datasets.bad_rows import BadRow
from eval_pipeline.datasets.file_formats.file import DataFile, Rows
from eval_pipeline.datasets.limits import MAX_ROW_BYTES, TOO_DEEP, TOO_LARGE
from eval_pipeline.datasets.text import read_lines
from eval_pipeline.records import SetupError

# Unlike stricter parsers, it takes all that Python writes: NaN, big numbers, half a surrogate pair.
DECODER = json.JSONDecoder(strict=False)


def read(file: DataFile) -> Rows:
    for number, line in enumerate(read_lines(file.path, file.name), start=1):
        if len(line) > MAX_ROW_BYTES:
            yield f"{file.name}, line {number}", BadRow(TOO_LARGE, line)
        elif number == 1 and line.strip() in ("[", "{"):
            raise SetupError(f"{file.name}: it is JSON, not JSON Lines. End its name with `.json`.")
        elif not line.isspace():
            yield f"{file.name}, line {number}", row_in(line)


def row_in(line: str) -> Any:
    try:
        return DECODER.decode(line)
    except RecursionError:
        return BadRow(TOO_DEEP, line.strip())
    except ValueError as error:
        fix = "Write one whole object on each line, and nothing else."
        return BadRow(f"not JSON Lines ({_cause(line, error)}). {fix}", line.strip())


def _cause(line: str, error: ValueError) -> str:
    if line.lstrip().startswith("["):
        return "it begins a JSON array"
    if not line.lstrip().startswith("{"):
        return f"it begins with {line.lstrip()[:2]!r}, not with {{"
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    return "a number has too many digits"
