"""Finds user ids and times in text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

_WORD = re.compile(r"[^\W_]+")
_TIME_OF_DAY = re.compile(
    r"(?<=\d{4}-\d\d-\d\d)[T _]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
)
_RUN_ID = re.compile(r"(\d{8})-\d{6}-[0-9a-f]{9}")
_EPOCH = re.compile(r"(\d{10})(?:\d{3}){0,3}(?:\.\d+)?")


class KnownIds:
    """Finds any of them as whole words, in any letter case. Many take no longer than few."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = {each.lower(): each for each in sorted(ids)}
        # By an id's first word: how far into the id that begins, and the id's length.
        self._shapes: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for each in self._ids.values():
            if word := _WORD.search(each):
                self._shapes[word[0].lower()].add((word.start(), len(each)))

    def replaced(self, text: str, by: Callable[[str], str]) -> str:
        if not self._shapes or self._shapes.keys().isdisjoint(map(str.lower, _WORD.findall(text))):
            return text
        parts: list[str] = []
        done = 0
        for word in _WORD.finditer(text):
            for lead, length in sorted(self._shapes.get(word[0].lower(), ()), reverse=True):
                start = word.start() - lead
                end = start + length
                is_whole = start >= done and not text[end : end + 1].isalnum()
                if is_whole and (found := self._ids.get(text[start:end].lower())):
                    parts += text[done:start], by(found)
                    done = end
                    break
        return "".join(parts) + text[done:]


def to_the_day(text: str, hashed: Callable[[str], str]) -> str:
    """A run's id holds the time at which it began, so that part is hashed."""
    if "-" not in text:
        return text
    return _RUN_ID.sub(lambda run: f"{run[1]}-{hashed(run[0])}", _TIME_OF_DAY.sub("", text))


def day_of_epoch(value: Any) -> str | None:
    """Of seconds since 1970, or their thousandths, millionths or billionths."""
    if isinstance(value, str | int | float) and (epoch := _EPOCH.fullmatch(str(value))):
        return datetime.fromtimestamp(int(epoch[1]), UTC).date().isoformat()
    return None
