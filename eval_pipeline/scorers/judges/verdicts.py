"""The kinds of verdict that a judge may give: how each is asked for, and what counts as one."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from eval_pipeline.llm import InvalidReply
from eval_pipeline.records.problems import quoted
from eval_pipeline.records.values import shorten, to_json

_LISTED_NUMBERS = 20


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]

    @property
    def wording(self) -> str:
        return "exactly one of " + ", ".join(to_json(each).decode() for each in self.options)

    @property
    def schema(self) -> dict[str, Any]:
        kind = type(self.options[0])
        if kind is bool:
            return {"type": "boolean"}
        return {
            "type": {str: "string", int: "integer"}.get(kind, "number"),
            "enum": list(self.options),
        }

    def read(self, given: Any) -> Any:
        if isinstance(given, str) and given in self.options:
            return given
        alike = [option for option in self.options if _spelling(option) == _spelling(given)]
        if len(alike) != 1:
            raise _unfit(given, self.wording)
        return alike[0]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    whole: bool

    @classmethod
    def as_written(cls, low: float, high: float) -> "Range":
        """1 to 5 means whole numbers. 0 to 1, or 1.0 to 5.0, means any between."""
        return cls(low, high, isinstance(low, int) and isinstance(high, int) and high - low > 1)

    @property
    def wording(self) -> str:
        bounds = "" if math.isinf(self.high - self.low) else f" from {self.low:g} to {self.high:g}"
        return ("a whole number" if self.whole else "a number") + bounds

    @property
    def schema(self) -> dict[str, Any]:
        if self.whole and self.high - self.low <= _LISTED_NUMBERS:
            # Not every provider enforces bounds, but all enforce a list.
            return Choice(tuple(range(math.ceil(self.low), int(self.high) + 1))).schema
        bounds = {"minimum": self.low, "maximum": self.high}
        finite = {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
        return {"type": "integer" if self.whole else "number", **finite}

    def read(self, given: Any) -> float:
        with suppress(TypeError, ValueError, OverflowError):
            number = float(given)
            fits = math.isfinite(number) and self.low <= number <= self.high
            if fits and not isinstance(given, bool) and (number.is_integer() or not self.whole):
                return int(number) if self.whole else number
        raise _unfit(given, self.wording)


@dataclass(frozen=True)
class Text:
    wording = "a short text"

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def read(self, given: Any) -> str:
        if not (isinstance(given, str) and given.strip()):
            raise _unfit(given, self.wording)
        return given


@dataclass(frozen=True)
class Fields:
    """Several verdicts in one, each under its key. A model writes them in this order."""

    kinds: Mapping[str, "VerdictKind"]

    @property
    def wording(self) -> str:
        keys_of: dict[str, list[str]] = {}
        for key, kind in self.kinds.items():
            keys_of.setdefault(kind.wording, []).append(to_json(key).decode())
        told = (f"{', '.join(keys)}: {wording}" for wording, keys in keys_of.items())
        return f"an object with these keys ({'; '.join(told)})"

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {key: kind.schema for key, kind in self.kinds.items()},
            "required": list(self.kinds),
            "additionalProperties": False,
        }

    def read(self, given: Any) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise _unfit(given, self.wording)
        if missing := [key for key in self.kinds if key.lower() not in given]:
            raise InvalidReply(f"its verdict lacks {quoted(missing)}")
        return {key: kind.read(given[key.lower()]) for key, kind in self.kinds.items()}


@dataclass(frozen=True)
class Each:
    """A list of any length. For a verdict on each of some known things, number them in Fields."""

    kind: "VerdictKind"

    @property
    def wording(self) -> str:
        return f"a list, in which each entry is {self.kind.wording}"

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.kind.schema}

    def read(self, given: Any) -> list[Any]:
        if not isinstance(given, list):
            raise _unfit(given, self.wording)
        return [self.kind.read(each) for each in given]


VerdictKind = Choice | Range | Text | Fields | Each

YES_OR_NO = Choice(("yes", "no"))


def _spelling(value: Any) -> str:
    text = (f"{value:g}" if isinstance(value, float) else str(value)).strip().casefold()
    return {"true": "yes", "false": "no"}.get(text, text)


def _unfit(given: Any, wording: str) -> InvalidReply:
    return InvalidReply(f"its verdict is {shorten(to_json(given).decode(), 60)}, not {wording}")
