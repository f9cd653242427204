"""The files under a watched folder, and the rows in them. They are only ever read."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from json import detect_encoding
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any, BinaryIO, NamedTuple

from eval_pipeline.datasets import Columns
from eval_pipeline.datasets.bad_rows import BadRow
from eval_pipeline.datasets.file_formats import DataFile, Rows, read_file
from eval_pipeline.datasets.file_formats.jsonl import row_in
from eval_pipeline.datasets.folders import is_passed_over
from eval_pipeline.datasets.limits import MAX_ROW_BYTES, MB, TOO_LARGE
from eval_pipeline.datasets.trace_formats import is_trace

# Also under the names that rotation gives, such as `traces.jsonl.1`.
_JSON = re.compile(r"\.(jsonl|ndjson|json)([.-][\d._T-]+)?$", re.IGNORECASE)
_PLAIN = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".pb", ".binpb", ".protobuf", ".otlp")
_FINGERPRINT_BYTES = 4096


class File(NamedTuple):
    path: Path
    name: str
    """Within the folder."""
    status: os.stat_result

    @property
    def identity(self) -> str:
        """It outlasts a rename. Should it fail to, the file is only read again."""
        return f"{self.status.st_dev}:{self.status.st_ino or ascii(self.name)}"

    @property
    def stamp(self) -> str:
        """The time of the last write, and then whatever else changes with a file."""
        status = self.status
        return f"{status.st_mtime_ns} {status.st_size} {status.st_ctime_ns} {self.name!a}"

    @property
    def is_large(self) -> bool:
        """Might reading it whole take more than seconds?"""
        return self.status.st_size > (5 * MB if self.path.suffix.lower() in _PLAIN else MB // 2)


class Line(NamedTuple):
    row: Any
    """None if it is blank."""
    end: int
    is_ended: bool


def files_under(folder: Path, on_error: Callable[[Path, OSError], None]) -> Iterator[File]:
    folders, seen = [(folder, "")], set()
    while folders:
        parent, prefix = folders.pop()
        try:
            paths = [] if (real := parent.resolve()) in seen else list(parent.iterdir())
            seen.add(real)
        except OSError as error:
            on_error(parent, error)
            continue
        for path in paths:
            try:
                if is_passed_over(path):
                    continue
                status = path.stat()
            except OSError as error:
                on_error(path, error)
                continue
            if S_ISDIR(status.st_mode):
                folders.append((path, f"{prefix}{path.name}/"))
            elif S_ISREG(status.st_mode):
                yield File(path, prefix + path.name, status)


def has_lines(file: File, content: BinaryIO) -> bool:
    """Can it be read on from where we left it? The Collector appends lines to a `.json` too."""
    content.seek(0)
    kind = _JSON.search(file.name)
    if not kind or not detect_encoding(content.read(4)).startswith("utf-8"):
        return False
    if kind[1].lower() != "json":
        return True
    first = next(lines(content, 0, file.status.st_size), None)
    return first is not None and first.is_ended and is_trace(first.row)


def lines(content: BinaryIO, start: int, stop: int) -> Iterator[Line]:
    content.seek(start)
    while content.tell() < stop and (text := content.readline(MAX_ROW_BYTES + 1)):
        row = _row_of(text)
        while len(text) > MAX_ROW_BYTES and not text.endswith(b"\n"):
            text = content.readline(MAX_ROW_BYTES + 1)
        yield Line(row, content.tell(), text.endswith(b"\n"))


def rows(file: File) -> Rows:
    return read_file(DataFile(file.path, file.name, None, Columns().is_known, lambda _: None))


def fingerprint(content: BinaryIO, position: int) -> bytes:
    """Of both ends of what was read, to tell a file that grew from one that was replaced."""
    digest, length = hashlib.blake2b(digest_size=16), min(position, _FINGERPRINT_BYTES)
    for start in (0, position - length):
        content.seek(start)
        digest.update(content.read(length))
    return digest.digest()


def _row_of(line: bytes) -> Any:
    if len(line) > MAX_ROW_BYTES:
        return BadRow(TOO_LARGE, None)
    try:
        # A file that is truncated under its writer goes on after a run of zeros.
        text = line.lstrip(b"\0").decode("utf-8-sig")
    except UnicodeDecodeError:
        return BadRow("it is not UTF-8 text. Write the file in that encoding.", None)
    return row_in(text) if text.strip() else None
