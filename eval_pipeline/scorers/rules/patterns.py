"""Users' regular expressions: checked before a run, and stopped if they run away."""

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from eval_pipeline.records import ErrorCode, RowError

if TYPE_CHECKING:
    import regex

_SECONDS = 2


@lru_cache
def _compiled(pattern: str, ignore_case: bool) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)


def _compiles(pattern: str) -> str:
    import regex

    if not pattern:
        raise ValueError("it is empty, and any answer matches that. Write a regular expression")
    try:
        _compiled(pattern, False)
    except regex.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


def matches_in(text: str, pattern: str, how: str, ignore_case: bool = False) -> Any:
    """`how` names a method of a compiled pattern. Unlike `re`, these can be stopped."""
    try:
        return getattr(_compiled(pattern, ignore_case), how)(text, timeout=_SECONDS)
    except TimeoutError:
        raise RowError(
            ErrorCode.SCORER_TIMEOUT,
            f"The pattern took over {_SECONDS} s on this text. A repeat within a repeat, "
            "such as `(a+)+`, does that.",
        ) from None
