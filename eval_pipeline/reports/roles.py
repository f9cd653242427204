"""What an export shows to an analyst, and to an operator."""

import hmac
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache, partial
from typing import Any

from eval_pipeline.datasets.columns import plain_name
from eval_pipeline.records import SetupError
from eval_pipeline.records.problems import quoted, suggest
from eval_pipeline.records.values import to_text
from eval_pipeline.reports.disguises import KnownIds, day_of_epoch, to_the_day

KEY_VARIABLE = "EVAL_PIPELINE_HASH_KEY"
_MIN_KEY_LENGTH = 16
_MAX_SUGGESTIONS = 1000

_PROSE = {"inputs", "outputs", "expectations", "context", "rationale", "app_error", "error_message"}
_RESTRICTED = _PROSE | {"user_id", "rater", "session_id", "metadata"}
_OURS = {"state", "source_type", "repeat", "score", "passed", "sample_rate", "tenant"}

_USER_KEY = re.compile(r"(?:^|[._])(?:end_?)?user(?:[._]?(?:ids?|name|email))?$|^rater$")
_LINK_KEY = re.compile(r"(?:^|[._])(?:session|conversation|thread|trace)(?:[._]?id)?$")
_TIME_KEY = re.compile(r"time|date|created|updated|(?:^|[._])(?:at|ts)$")

_plain = lru_cache(4096)(plain_name)


class Role(StrEnum):
    ANALYST = "analyst"
    OPERATOR = "operator"


class Audience:
    """Who an export is for. With no role and nothing restricted, rows pass as they are."""

    def __init__(self, role: str | None, restrict: str | Sequence[str]) -> None:
        try:
            self.role = None if role is None else Role(role.strip().lower())
        except ValueError:
            raise SetupError(f"There is no role `{role}`. Use one of {quoted(Role)}.") from None
        names = [restrict] if isinstance(restrict, str) else restrict
        self.restricted = {_plain(name): name for name in names}
        self._key = _hash_key() if self.role is Role.ANALYST else b""
        self._seen: set[str] = set()
        self._known = self._short = KnownIds(())

    def limit(
        self,
        columns: Sequence[str],
        rows: Iterable[Sequence[Any]],
        user_ids: Callable[[], list[str]],
    ) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        if not (self.role or self.restricted):
            return columns, rows
        if self.role:
            ids = user_ids()
            self._known = KnownIds(each for each in ids if not _is_short(each))
            self._short = KnownIds(filter(_is_short, ids))
        if not (kept := [column for column in columns if self._has(column)]):
            raise SetupError("Every column is restricted. Name fewer.")
        return kept, self._rows(columns, kept, rows)

    def _has(self, column: str) -> bool:
        metric, _, field = column.rpartition("/")
        names = {_plain(name) for name in (column, metric, field) if name}
        self._seen |= names
        is_restricted = self.role is Role.OPERATOR and field in _RESTRICTED
        return not is_restricted and names.isdisjoint(self.restricted)

    def _rows(
        self, columns: Sequence[str], kept: list[str], rows: Iterable[Sequence[Any]]
    ) -> Iterator[list[Any]]:
        fields = [(column, column.rpartition("/")[2]) for column in kept]
        for cells in rows:
            row = dict(zip(columns, cells, strict=True))
            yield [self._cell(field, row[column], row) for column, field in fields]
        # A misspelt name would let through the very thing that was to be left out.
        for name in self.restricted.keys() - self._seen:
            raise SetupError(
                f"`{self.restricted[name]}` is to be restricted, but no column or key has that "
                f"name. {suggest(name, self._seen)}"
            )

    def _cell(self, field: str, value: Any, row: dict[str, Any]) -> Any:
        if value is None or field in _OURS:
            return value
        if isinstance(value, datetime):
            return value.astimezone(UTC).date() if self._key else value
        if field == "id" and self._key:
            # Hashed whole, so that two ids never become one.
            is_telling = value == row["trace_id"] or self._text(value, is_label=True) != value
            return self._hashed("id", value) if is_telling else value
        return self._value(field, value, field, is_label=field in ("id", "tags", "metadata"))

    def _value(self, key: str, value: Any, path: str, *, is_label: bool) -> Any:
        if self.role and value not in (None, "") and (kind := _kind_of(key)):
            if kind != "time":
                return self._hashed(kind, value) if self._key or kind == "user" else value
            if self._key and (day := day_of_epoch(value)):
                return day
        if isinstance(value, dict):
            return {
                self._text(k, is_label=False): self._value(k, v, f"{path}.{k}", is_label=is_label)
                for k, v in value.items()
                if self._has_key(k, path)
            }
        if isinstance(value, list):
            return [self._value(key, each, path, is_label=is_label) for each in value]
        if isinstance(value, str):
            return self._text(value, is_label=is_label)
        if type(value) is int and (text := self._text(str(value), is_label=False)) != str(value):
            return text
        return value

    def _has_key(self, key: str, path: str) -> bool:
        if self.restricted and len(self._seen) < _MAX_SUGGESTIONS:
            self._seen.add(_plain(key))
        if found := self.restricted.keys() & {_plain(key), _plain(f"{path}.{key}")}:
            self._seen |= found
            return False
        return self.role is not Role.OPERATOR or _kind_of(key) not in ("user", "link")

    def _text(self, text: str, *, is_label: bool) -> str:
        if is_label and self._short.replaced(text, lambda _: "") != text:
            # It may be a mere number. Under the user's own hash, it would tell whose that is.
            return self._hashed("text", text)
        text = self._known.replaced(text, partial(self._hashed, "user"))
        return to_the_day(text, partial(self._digest, "run")) if self._key else text

    def _hashed(self, kind: str, value: Any) -> str:
        return f"{kind}-{self._digest(kind, to_text(value).strip())}" if self._key else "[user]"

    def _digest(self, kind: str, text: str) -> str:
        return hmac.digest(self._key, f"{kind}:{text}".encode(), "sha256")[:12].hex()


@lru_cache(4096)
def _kind_of(key: str) -> str | None:
    kinds = {"user": _USER_KEY, "link": _LINK_KEY, "time": _TIME_KEY}
    return next((kind for kind, pattern in kinds.items() if pattern.search(_plain(key))), None)


def _is_short(user_id: str) -> bool:
    """Such an id cannot be told from the numbers and letters of prose."""
    return len(user_id) < (6 if user_id.isdigit() else 2)


def _hash_key() -> bytes:
    if len(key := os.environ.get(KEY_VARIABLE, "").strip()) < _MIN_KEY_LENGTH:
        raise SetupError(
            f"An analyst's export hashes user ids with a secret key. Set {KEY_VARIABLE} to at "
            f"least {_MIN_KEY_LENGTH} random characters, as from `openssl rand -hex 32`."
        )
    return os.fsencode(key)
