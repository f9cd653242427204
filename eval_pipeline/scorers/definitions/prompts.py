"""What a scorer tells its model, as far as that is known before it sees a row."""

import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from eval_pipeline.scorers.base import Scorer
from eval_pipeline.scorers.judges import Judge
from eval_pipeline.scorers.judges.prompt import VARIABLE, build_messages


def prompts_of(scorer: Scorer) -> list[str]:
    """One that asks more than once keeps its other prompts in constants, or in inner judges."""
    return sorted(set(_prompts_in(scorer, set())))


def _prompts_in(value: Any, seen: set[int]) -> Iterator[str]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Judge) and (task := getattr(value, "task", None)):
        yield build_messages(task, value.verdict.wording, {})[0]["content"]
    if isinstance(value, str) and " " in value:
        yield value
    for each in _reached_from(value):
        yield from _prompts_in(each, seen)


def _reached_from(value: Any) -> list[Any]:
    if isinstance(value, Scorer):
        return [type(value)]
    if inspect.isclass(value) and issubclass(value, Scorer):
        own = [kind for kind in value.__mro__ if kind not in Judge.__mro__]
        return [
            getattr(member, "fget", None) or getattr(member, "func", member)
            for kind in own
            for name, member in vars(kind).items()
            if not name.startswith("__") or name == "__call__"
        ]
    if not inspect.isfunction(value):
        return []
    codes = list(_with_inner(value.__code__))
    written = [c for code in codes for c in code.co_consts if isinstance(c, str)]
    named = [value.__globals__.get(name) for code in codes for name in code.co_names]
    return [
        *(text for text in written if VARIABLE.search(text) and text != value.__doc__),
        *(n for n in named if not inspect.isfunction(n) or n.__module__ == value.__module__),
    ]


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _with_inner(each)
