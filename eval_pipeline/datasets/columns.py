"""Which columns hold which fields: what `columns:` says, and the names that need no mapping."""

import re
from collections import Counter
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from eval_pipeline.records.problems import suggest

Several = str | dict[str, str]
"""One column that is the whole field, or a column for each of its keys."""

NESTED = ("inputs", "outputs", "expectations", "tags")
INPUT_NAMES = frozenset({"question", "query", "input", "prompt", "request", "messages"})
OUTPUT_NAMES = frozenset({"answer", "response", "output"})


class Columns(BaseModel):
    """A name may be a dotted path into a nested row, such as `reply.text`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str | None = None
    inputs: Several | None = None
    outputs: Several | None = None
    expectations: Several | None = None
    tags: Several | None = None
    context: str | None = None
    session_id: str | None = None
    turn: str | None = None
    repeat: str | None = None
    trace: str | None = None
    images: tuple[str, ...] = ()
    """The columns whose text is the path of an image. It is no field: any field may hold them."""

    @model_validator(mode="before")
    @classmethod
    def _is_well_formed(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            raise ValueError("write a mapping, as in {inputs: [question], outputs: answer}")
        for name, source in written.items():
            if name not in cls.model_fields:
                raise ValueError(f"unknown field `{name}`. {suggest(str(name), cls.model_fields)}")
            if name == "images":
                if isinstance(source, dict) or not (isinstance(source, str) or _are_names(source)):
                    raise ValueError("`images` takes a list of names of columns")
            elif not isinstance(source, str | None) and not (name in NESTED and _are_names(source)):
                several = ", a list of names, or {key: name}" if name in NESTED else ""
                raise ValueError(f"`{name}` takes the name of a column{several}")
        return written

    @field_validator(*NESTED, mode="before")
    @classmethod
    def _list_as_mapping(cls, columns: Any) -> Any:
        """A listed column's key is its name, or the last step of its path."""
        if not isinstance(columns, list | tuple):
            return columns
        keys = [column.rpartition(".")[2].strip() or column for column in columns]
        for key, count in Counter(keys).items():
            if count > 1:
                raise ValueError(f"{count} columns would be `{key}`. Write them as {{key: column}}")
        return dict(zip(keys, columns, strict=True))

    @field_validator("images", mode="before")
    @classmethod
    def _one_as_list(cls, columns: Any) -> Any:
        return [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))

    def mapped(self) -> dict[str, Several]:
        return {name: source for name, source in self if name in FIELDS and source is not None}

    def named(self) -> list[str]:
        """Every column that is mapped."""
        sources = self.mapped().values()
        return [c for each in sources for c in ([each] if isinstance(each, str) else each.values())]

    def is_known(self, column: str) -> bool:
        plain = plain_name(column)
        prefix, _, key = plain.partition(".")
        return (
            plain in FIELDS | INPUT_NAMES | OUTPUT_NAMES
            or (is_expectation(plain) and plain.isidentifier())
            or (prefix in NESTED and bool(key))
            or any(
                plain in (name, name.partition(".")[0])
                for name in map(plain_name, [*self.named(), *self.images])
            )
        )


FIELDS = frozenset(Columns.model_fields) - {"images"}


def plain_name(column: str) -> str:
    """`Expected Response` and `expectedResponse` are both `expected_response`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.strip())
    return re.sub(r"[\s_-]+", "_", spaced).lower()


def is_expectation(plain: str) -> bool:
    return plain.startswith("expected") or plain == "guidelines"


def _are_names(source: Any) -> bool:
    names = [*source, *source.values()] if isinstance(source, dict) else source
    return isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
