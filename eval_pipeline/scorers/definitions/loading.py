"""Makes a scorer of a definition. Of what that names, only Scorer classes are called."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from eval_pipeline.apps.references import importing_from, resolve_reference
from eval_pipeline.records import Problems, SetupError
from eval_pipeline.scorers.base import Scorer
from eval_pipeline.scorers.decorator import FunctionScorer
from eval_pipeline.scorers.definitions.code import import_code
from eval_pipeline.scorers.definitions.dumping import VERSION, named_classes, tag_of

Resolve = Callable[[str], Any]

_UPGRADE = "Install a later version of eval-pipeline."
_NO_DEFINITION = "This is not a scorer's definition, as `dump_scorer` gives it."


def load_scorer(
    definition: Mapping[str, Any], folder: str | os.PathLike[str] | None = None, **options: Any
) -> Scorer:
    """From what `dump_scorer` gave, or from a run's `scorers[name]`.

    The code that it names is imported, from `folder` first. `options` replace the stored ones.
    """
    as_imported = nullcontext(partial(resolve_reference, Path.cwd()))
    with importing_from(Path(folder).resolve()) if folder else as_imported as resolve:
        try:
            return _scorer(definition, resolve, options)
        except SetupError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError, re.error) as e:
            raise SetupError(f"{_NO_DEFINITION} {type(e).__name__}: {e}") from e


def _scorer(definition: Any, resolve: Resolve, given: dict[str, Any]) -> Scorer:
    match definition:
        case {"version": int(version)} if version > VERSION:
            raise SetupError(
                f"This definition has version {version}, from a newer release; this one reads "
                f"up to {VERSION}. {_UPGRADE}"
            )
        case {"version": int(), "class": named, "options": dict(stored)}:
            pass
        case _:
            raise SetupError(f"{_NO_DEFINITION} That has `version`, `class` and `options`.")
    problems, place, options = Problems(), f"Scorer `{stored.get('name')}`", dict(given)
    with problems.gathering(place):
        kind = _class(named, resolve)
        if isinstance(named, str) and (unknown := sorted(stored.keys() - kind.model_fields.keys())):
            raise SetupError(f"this release's {named} has no `{unknown[0]}`. {_UPGRADE}")
    for name in (name for name in stored if name not in given):
        with problems.gathering(f"{place}, `{name}`"):
            options[name] = _value(stored[name], resolve)
    problems.raise_any()
    if "pass_if" in given or not callable(rule := options.get("pass_if")):
        return kind(**options)

    # A scorer tries out its pass rule as it is made, so the rule is put in afterwards.
    scorer = kind(**options | {"pass_if": None})
    scorer.pass_if = rule
    for name in list(vars(scorer)):
        if isinstance(getattr(kind, name, None), cached_property):
            del vars(scorer)[name]
    return scorer


def _class(named: Any, resolve: Resolve) -> type[Scorer]:
    if isinstance(named, str) and named not in named_classes():
        raise SetupError(f"this release has no built-in `{named}`. {_UPGRADE}")
    kind = named_classes()[named] if isinstance(named, str) else _code(named["$code"], resolve)
    if not (inspect.isclass(kind) and issubclass(kind, Scorer)):
        raise SetupError(f"`{named['$code']['import']}` is not a subclass of Scorer.")
    return kind


def _code(described: dict[str, Any], resolve: Resolve) -> Any:
    found = import_code(described, resolve)
    if not callable(found):
        raise SetupError(f"`{described['import']}` is a {type(found).__name__}, and not code.")
    return found.function if isinstance(found, FunctionScorer) else found


def _value(data: Any, resolve: Resolve) -> Any:
    tag, content = tag_of(data)
    match tag:
        case None if isinstance(data, dict):
            return {key: _value(each, resolve) for key, each in data.items()}
        case None:
            return [_value(each, resolve) for each in data] if isinstance(data, list) else data
        case "$scorer":
            return _scorer(content, resolve, {})
        case "$code":
            return _code(content, resolve)
        case "$model":
            return _value(content, resolve)
        case "$pairs":
            pairs = _value(content, resolve)
            return {tuple(key) if isinstance(key, list) else key: each for key, each in pairs}
        case "$path":
            return Path(content["path"])
        case "$pattern":
            return re.compile(*content)
        case "$float":
            return float(content)
        case "$masked":
            raise SetupError("it held a key, which is never stored. Give it to `load_scorer`.")
        case "$object":
            raise SetupError(f"a {content[0]} cannot be stored as data. Give it to `load_scorer`.")
    raise SetupError(f"this release does not know `{tag}`. {_UPGRADE}")
