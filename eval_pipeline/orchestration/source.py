"""A suite, as its Dagster definitions know it."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from eval_pipeline.engine import Suite, SuiteFile, name_of_suite
from eval_pipeline.engine.settings import Settings
from eval_pipeline.records import SetupError


class Source(NamedTuple):
    name: str
    declared: Settings
    """As it was when the definitions were built. The defaults, if it had a fault."""
    read: Callable[[], Settings]
    """As it is now. It imports none of the user's code."""
    load: Callable[[], Suite]
    """As it is now, with its code."""
    path: Path | None = None
    fault: SetupError | None = None

    @classmethod
    def of(cls, suite: str | os.PathLike[str] | Suite) -> "Source":
        if isinstance(suite, Suite):
            return cls(suite.name, suite, suite.changed, suite.changed)
        path = Path(suite).absolute()
        read, load = partial(SuiteFile.read, path), partial(Suite.load, path)
        try:
            file = read()
        except SetupError as fault:
            return cls(name_of_suite(path), Settings(), read, load, path, fault)
        return cls(file.name, file, read, load, path)
