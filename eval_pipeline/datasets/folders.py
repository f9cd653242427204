"""The data files in a folder, or that a glob matches."""

import re
from collections.abc import Iterator
from pathlib import Path

from eval_pipeline.datasets.file_formats import is_data_file
from eval_pipeline.datasets.text import unreadable
from eval_pipeline.datasets.yaml_files import is_suite_file
from eval_pipeline.records import SetupError
from eval_pipeline.records.problems import quoted
from eval_pipeline.store import Store

# Hidden files, Office's locks, and what Python, macOS, Windows and Spark leave behind.
_LITTER = re.compile(
    r"(\.|~\$|_(SUCCESS$|started_|committed_|(common_)?metadata$)).*"
    r"|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini"
)
_COMPANION = re.compile(r"(readme|licen[cs]e|notice|copying)\b.*|.*\.(md|rst|py)", re.IGNORECASE)
_NAMES_IN_A_PROBLEM = 5


def is_glob(path: Path) -> bool:
    return re.search(r"[*?[]", str(path)) is not None


def files_at(path: Path) -> dict[str, Path]:
    """Sorted, each under its name within the folder."""
    # Only what follows the last real folder is a pattern: `runs [old]` may be a name.
    base = next(each for each in (path, *path.parents) if each.is_dir())
    try:
        matches = base.glob("*" if base == path else str(path.relative_to(base)))
        found = sorted({f for match in matches if _is_open(match, base) for f in _files(match)})
    except OSError as error:
        raise unreadable(Path(error.filename or path), error) from None
    except ValueError as error:
        raise SetupError(f"{path}: {error}. Write it as in `logs/**/*.jsonl`.") from None
    files = {each.relative_to(base).as_posix(): each for each in found}
    if strangers := [name for name, each in files.items() if not is_data_file(each)]:
        raise SetupError(
            f"{path}: {quoted(strangers[:_NAMES_IN_A_PROBLEM])} cannot be read, and may hold rows. "
            f"Save or move such files elsewhere, or choose the rest with a glob: {base / '*.csv'}"
        )
    if not files:
        raise SetupError(f"{path}: there is no data file there. Check the path.")
    return files


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        if not is_companion(path):
            yield path
    # A link to a folder above would never end.
    elif not (path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())):
        for each in path.iterdir():
            if not is_passed_over(each):
                yield from _files(each)


def is_companion(path: Path) -> bool:
    """Does it lie beside data, and hold none?"""
    is_about_data = _COMPANION.fullmatch(path.name) and not is_data_file(path)
    return bool(is_about_data) or is_suite_file(path)


def _is_open(match: Path, base: Path) -> bool:
    steps = match.relative_to(base)
    return not any(is_passed_over(base / each) for each in (steps, *steps.parents) if each.name)


def is_passed_over(path: Path) -> bool:
    if _LITTER.fullmatch(path.name):
        return True
    return path.is_dir() and any(path.glob("format-*")) and Store(path).exists
