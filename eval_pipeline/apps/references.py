"""Users' code, as a suite file names it: `app.py:answer` or `package.module:answer`."""

import importlib
import importlib.util
import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from eval_pipeline.records import ErrorCode, Failure, Secrets, SetupError
from eval_pipeline.records.problems import suggest

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")

# Python has one table of modules, while two suites may each have an `app.py`. So each load forgets
# what has been imported from the folders of the load before it.
_last_folders: set[Path] = set()
_modules_before: set[str] = set()
_importing = threading.RLock()


@contextmanager
def importing_from(folder: Path) -> Iterator[Callable[[str], Any]]:
    """Gives a function that resolves references, to the code as it is on disk now."""
    with _importing:
        _forget_last_load()
        _search_first(folder)
        yield partial(resolve_reference, folder)


def _forget_last_load() -> None:
    for name, module in sys.modules.copy().items() if _last_folders else ():
        if name not in _modules_before and _is_users(name, module):
            del sys.modules[name]
            # Cached bytecode would miss an edit made within a second of the last import.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(module.__file__))).unlink()
    _last_folders.clear()
    _modules_before.clear()
    _modules_before.update(sys.modules)


def resolve_reference(folder: Path, reference: str) -> Any:
    place, _, attribute = (part.strip() for part in reference.rpartition(":"))
    if not place or not attribute:
        raise SetupError(f"`{reference}` does not name code. Write it as `app.py:answer`.")
    try:
        if place.endswith(".py"):
            path = (folder / place).resolve()
            if not path.is_file():
                raise SetupError(f"there is no file {path}. Paths are relative to the suite file.")
            found: Any = _import_file(path)
        else:
            found = importlib.import_module(place)
    except SetupError:
        raise
    except (Exception, SystemExit) as error:
        stack = Failure.of(error, ErrorCode.APP_ERROR).stack_trace or ""
        raise SetupError(
            f"importing `{place}` failed.\n{Secrets(os.environ).redact_text(stack.rstrip())}"
        ) from None
    for name in attribute.split("."):
        if not hasattr(found, name):
            public = (known for known in dir(found) if not known.startswith("_"))
            raise SetupError(f"`{place}` has no `{attribute}`. {suggest(name, public)}")
        found = getattr(found, name)
    return found


def _import_file(path: Path) -> ModuleType:
    """Under its own name if that is free, so that a sibling's `import app` gets the same module."""
    _search_first(path.parent)
    for name in (path.stem, f"{path.stem}_{abs(hash(path))}"):
        if (module := sys.modules.get(name)) is None:
            break
        if getattr(module, "__file__", None) == str(path):
            return module
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_first(folder: Path) -> None:
    _last_folders.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


def _is_users(name: str, module: ModuleType) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    beside_suite = any(file.startswith(f"{folder}{os.sep}") for folder in _last_folders)
    # An environment, or this package's own source, may lie beside a suite too.
    is_library = file.startswith(_STANDARD_LIBRARY) or "site-packages" in file
    return beside_suite and not is_library and not name.startswith("eval_pipeline.")
