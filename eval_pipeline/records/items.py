"""One row of a dataset, for one repeat."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator

from eval_pipeline.records.errors import Failure
from eval_pipeline.records.traces import Trace
from eval_pipeline.records.values import to_text


class Field(StrEnum):
    """What a scorer can ask for."""

    INPUTS = "inputs"
    OUTPUTS = "outputs"
    EXPECTATIONS = "expectations"
    CONTEXT = "context"
    TRACE = "trace"
    SESSION = "session"


@dataclass(slots=True)
class Item:
    inputs: Any
    expectations: dict[str, Any]
    tags: dict[str, str]
    context: list[Any] | None = None
    id: str = ""
    repeat: int = 0
    cluster: str = ""
    """Shared by rows that are not independent: duplicates, repeats, the turns of a session."""
    session_id: str | None = None
    turn: int | None = None
    position: int = 0
    """Its place in input order, and its key within a run."""
    lead: int = 0
    """The least position in its session, or else its own."""
    origin: str = ""
    """Where a person finds it, such as "cases.csv, row 14"."""
    set_aside: str | None = None
    """What is wrong with a bad row, in a suite that goes on without such rows."""

    outputs: Any = None
    is_exact: bool = True
    """Does the store give the outputs back as they were? Not an object, or text with a key."""
    trace_id: str | None = None
    """None until the item has been predicted."""
    root_span_id: str | None = None
    trace: Trace | None = None
    """Read from the store only where a scorer needs it."""
    error: Failure | None = None
    """Why the app failed."""

    @property
    def conversation_id(self) -> str:
        """Each repeat of a session is a conversation of its own, to an app that remembers."""
        return f"{self.session_id}#{self.repeat + 1}" if self.repeat else f"{self.session_id}"

    def attach(self, trace: Trace) -> None:
        trace.expectations, trace.tags = self.expectations, self.tags
        trace.session_id, trace.repeat = self.session_id, self.repeat
        root = trace.root
        self.trace, self.trace_id = trace, trace.trace_id
        self.root_span_id, self.error = root.span_id, root.error


def _as_tag(value: Any) -> str:
    return unicodedata.normalize("NFC", to_text(value)).strip()


def _as_choices(wanted: Any) -> Any:
    if not isinstance(wanted, Mapping):
        return wanted
    return {
        tag: [_as_tag(v) for v in (value if isinstance(value, list | tuple | set) else [value])]
        for tag, value in wanted.items()
    }


Where = Annotated[Mapping[str, Any], BeforeValidator(_as_choices)]
"""Tags that a row must have, each with one value or a list of them."""


def matches(tags: Mapping[str, str | None], where: Where) -> bool:
    """Letter case and outer spaces do not count: people type `Billing ` for `billing`."""
    return all(
        (tags.get(tag) or "").lower() in (choice.lower() for choice in choices)
        for tag, choices in where.items()
    )


def describe_where(where: Where) -> str:
    return ", ".join(f"{tag}={'|'.join(choices)}" for tag, choices in where.items())
