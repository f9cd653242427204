"""Whatever `data=` is, as rows, each with the place where a person finds it."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from eval_pipeline.datasets.file_formats import DataFile, Rows, is_data_file, read_file
from eval_pipeline.datasets.folders import files_at, is_glob
from eval_pipeline.datasets.frames import frame_rows, numbered
from eval_pipeline.datasets.text import unreadable
from eval_pipeline.records import SetupError


def read_rows(data: Any, is_known: Callable[[str], bool], note: Callable[[str], None]) -> Rows:
    if isinstance(data, str | os.PathLike):
        files, part = _files(home_expanded(data))
        for name, path in files.items():
            yield from read_file(DataFile(path, name, part, is_known, note))
    elif (rows := frame_rows(data)) is not None:
        yield from numbered(rows)
    elif isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise SetupError(
            f"`data` is a {type(data).__name__}. Give a path, a frame, or a list of rows."
        )
    else:
        yield from ((f"row {number}", row) for number, row in enumerate(data, start=1))


def folders_of(data: Any) -> Callable[[str], Path]:
    """Tells, by a row's origin, the folder of its file. Other rows have the working folder."""

    @cache
    def files() -> dict[str, Path]:
        return _files(home_expanded(data))[0] if isinstance(data, str | os.PathLike) else {}

    def folder_of(origin: str) -> Path:
        names = (origin[:end] for end in range(len(origin), 0, -1))
        return next((files()[name].parent for name in names if name in files()), Path())

    return folder_of


def home_expanded(path: str | os.PathLike[str]) -> Path:
    # Path.expanduser raises for a name such as `~draft.csv`.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _files(path: Path) -> tuple[dict[str, Path], str | None]:
    """By name, and the sheet or key to read of each. A real name may hold `#` or `[` too."""
    try:
        name, _, part = path.name.partition("#")
        has_part = bool(part) and not path.exists() and is_data_file(Path(name))
        path = path.with_name(name) if has_part else path
        are_many = path.is_dir() or (is_glob(path) and not path.exists())
    except OSError as error:
        raise unreadable(path, error) from None
    return files_at(path) if are_many else {path.name: path}, part if has_part else None
