"""Which traces are meant, as in `tags.region = 'eu' AND duration > 500`. Parsed, never run."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from eval_pipeline.records.errors import SetupError
from eval_pipeline.records.problems import suggest
from eval_pipeline.records.traces import Trace
from eval_pipeline.records.values import shorten, to_text

MAX_CHARACTERS, MAX_CONDITIONS, MAX_DEPTH = 4000, 50, 8

_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|-?\d+(?:\.\d+)?(?![\w.])|\w[\w./-]*|[!<>=]=|<>|\S"""
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SPELLINGS = {"==": "=", "<>": "!="}
_NEGATIONS = ("!=", "NOT IN", "NOT LIKE", "NOT ILIKE")
_OPERATORS = ("=", "IN", "LIKE", "ILIKE", *_NEGATIONS, *_ORDERS, "IS NULL", "IS NOT NULL")
_MAPS = {
    "tags": "tags",
    "tag": "tags",
    "metadata": "metadata",
    "trace_metadata": "metadata",
    "request_metadata": "metadata",
}
_FIELDS = {"name": "name", "status": "status", "state": "status"} | dict.fromkeys(
    ("duration", "duration_ms", "execution_time_ms", "execution_time", "latency"), "duration"
)
_OF_THE_TRACE = ("trace", "attribute", "attributes")


@dataclass(frozen=True, slots=True)
class _Condition:
    field: str
    key: str
    operator: str
    values: tuple[str | float, ...]

    def holds(self, trace: Trace) -> bool:
        """As in SQL, what a trace lacks is neither equal nor unequal to anything."""
        found = self._read(trace)
        if self.operator.startswith("IS"):
            return (found is None) == (self.operator == "IS NULL")
        if found is None:
            return False
        text = to_text(found).strip()
        if self.operator in _ORDERS:
            return bool(_NUMBER.fullmatch(text)) and _ORDERS[self.operator](
                float(text), self.values[0]
            )
        return any(self._fits(text, v) for v in self.values) != (self.operator in _NEGATIONS)

    def _fits(self, text: str, value: str | float) -> bool:
        if isinstance(value, float):
            return bool(_NUMBER.fullmatch(text)) and float(text) == value
        if self.operator.endswith("ILIKE"):
            return _is_like(text.lower(), value.lower())
        if self.operator.endswith("LIKE"):
            return _is_like(text, value)
        return text.lower() == value.strip().lower()

    def _read(self, trace: Trace) -> Any:
        match self.field:
            case "tags":
                return trace.tags.get(self.key)
            case "metadata":
                own = {"mlflow.trace.session": trace.session_id, "mlflow.trace.user": trace.user_id}
                return trace.metadata.get(self.key, own.get(self.key))
            case "name":
                return trace.root.name
            case "status":
                return trace.root.status.status_code
        return trace.info.execution_duration


@dataclass(frozen=True, slots=True)
class Filter:
    conditions: tuple[_Condition, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Filter":
        """Raises SetupError. No text stands for every trace."""
        if not isinstance(text, str | None):
            raise SetupError("A filter is text, such as \"tags.region = 'eu'\".")
        return cls(_Parser(text).parse() if text and text.strip() else ())

    def matches(self, trace: Trace) -> bool:
        return all(condition.holds(trace) for condition in self.conditions)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        if len(text) > MAX_CHARACTERS:
            self._refuse(f"it is longer than {MAX_CHARACTERS:,} characters. Shorten it")
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]

    def parse(self) -> tuple[_Condition, ...]:
        conditions = tuple(self._all_of(depth=0))
        if self._tokens[-1].upper() == "OR":
            self._refuse("there is no OR. For one of several values, write IN ('a', 'b')")
        if self._tokens[-1]:
            self._expected("AND")
        if len(conditions) > MAX_CONDITIONS:
            self._refuse(f"it has more than {MAX_CONDITIONS} conditions. Use fewer")
        return conditions

    def _all_of(self, depth: int) -> Iterator[_Condition]:
        if depth > MAX_DEPTH:
            self._refuse(f"its brackets go more than {MAX_DEPTH} deep. AND needs none")
        while True:
            if self._takes("("):
                yield from self._all_of(depth + 1)
                if not self._takes(")"):
                    self._expected("AND or `)`")
            else:
                yield self._condition()
            if not self._takes("AND"):
                return

    def _condition(self) -> _Condition:
        field, key = self._subject()
        self._tokens[-1] = _SPELLINGS.get(self._tokens[-1], self._tokens[-1])
        how = next((each for each in _OPERATORS if self._takes(*each.split())), None)
        if how is None:
            self._expected(f"one of {', '.join(_OPERATORS)}")
        values = () if how.startswith("IS") else self._values(is_list=how.endswith("IN"))
        for value in values:
            if (field == "duration" or how in _ORDERS) and isinstance(value, str):
                self._refuse(f"`{key or field} {how}` needs a number, without quotes")
            if "LIKE" in how and isinstance(value, float):
                self._refuse(f"{how} needs text in quotes")
            if field == "status" and str(value).upper() not in ("OK", "ERROR"):
                self._refuse("a status is 'OK' or 'ERROR'")
        return _Condition(field, key, how, values)

    def _subject(self) -> tuple[str, str]:
        if not self._tokens[-1][:1].isalpha():
            self._expected("a field, such as `tags.region`,")
        written = self._tokens.pop()
        kind, _, key = written.partition(".")
        if kind.lower() in _MAPS:
            if not key and _is_quoted(self._tokens[-1], "`\"'"):
                key = self._tokens.pop()[1:-1]
            if not key:
                self._refuse(f"`{kind}` needs a key, as in `{kind}.region`")
            return _MAPS[kind.lower()], key
        name = (key if kind.lower() in _OF_THE_TRACE else written).lower()
        if name not in _FIELDS:
            known = ("tags.KEY", "metadata.KEY", "name", "status", "duration")
            self._refuse(f"there is no field `{shorten(written, 40)}`. {suggest(name, known)}")
        return _FIELDS[name], ""

    def _values(self, is_list: bool) -> tuple[str | float, ...]:
        if is_list and not self._takes("("):
            self._expected("a list, such as ('a', 'b'),")
        values = [self._value()]
        while is_list and not self._takes(")"):
            if not self._takes(","):
                self._expected("`,` or `)`")
            values.append(self._value())
        return tuple(values)

    def _value(self) -> str | float:
        token = self._tokens[-1]
        if _NUMBER.fullmatch(token):
            return float(self._tokens.pop())
        if not _is_quoted(token, "\"'"):
            self._expected("a number, or text in quotes,")
        return self._tokens.pop()[1:-1].replace(token[0] * 2, token[0])

    def _takes(self, *words: str) -> bool:
        is_next = tuple(token.upper() for token in self._tokens[: -len(words) - 1 : -1]) == words
        if is_next:
            del self._tokens[-len(words) :]
        return is_next

    def _expected(self, what: str) -> NoReturn:
        token = self._tokens[-1]
        self._refuse(
            f"put {what} {f'in place of `{shorten(token, 40)}`' if token else 'at its end'}"
        )

    def _refuse(self, why: str) -> NoReturn:
        end = "" if why.endswith((".", "?")) else "."
        raise SetupError(f"The filter `{shorten(self._text, 80)}` cannot be read: {why}{end}")


def _is_quoted(token: str, marks: str) -> bool:
    return len(token) > 1 and token[0] in marks


def _is_like(text: str, pattern: str) -> bool:
    """Each piece between two `%` is taken where it first fits, so nothing backtracks."""
    pieces, at = pattern.split("%"), 0
    for number, piece in enumerate(pieces, start=1):
        start, end = r"\A" * (number == 1), r"\Z" * (number == len(pieces))
        inner = ".".join(map(re.escape, piece.split("_")))
        if not (found := re.compile(start + inner + end, re.DOTALL).search(text, at)):
            return False
        at = found.end()
    return True
