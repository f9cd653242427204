"""Users' values, which may be any Python object, as JSON and as text."""

import dataclasses
import datetime
import decimal
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import orjson
from pydantic import BaseModel

from eval_pipeline.records.images import as_image, labelled

MAX_DEPTH = 200

_LENIENT = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
_STRICT = (
    orjson.OPT_PASSTHROUGH_SUBCLASS
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
)


def to_json(value: Any, *, sort_keys: bool = False) -> bytes:
    """Never fails: what JSON cannot hold takes a readable form."""
    options = _LENIENT | orjson.OPT_SORT_KEYS if sort_keys else _LENIENT
    try:
        return orjson.dumps(value, default=_plain, option=options)
    except TypeError:
        return orjson.dumps(_readable(value, ()), option=options)


def to_text(value: Any) -> str:
    return _valid_unicode(value) if isinstance(value, str) else to_json(value).decode()


def as_stored(value: Any) -> Any:
    """The value as it will be read back from the store."""
    return orjson.loads(to_json(value))


def exact_json(value: Any) -> bytes | None:
    """The value as JSON, if reading that back gives the same value."""
    try:
        json = orjson.dumps(value, option=_STRICT)
    except TypeError:
        return None
    return json if orjson.loads(json) == value else None


def own_copy(value: Any) -> Any:
    """Copy dicts and lists, so that code which changes its arguments harms no other code."""
    try:
        return _copy(value) if type(value) in (dict, list) else value
    except RecursionError:
        return value


def is_missing(value: Any) -> bool:
    """None and NaN are missing. 0, False and "" are values."""
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_blank(value: Any) -> bool:
    """Is there nothing to read: no value, white space, or containers of only those?"""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_blank, value))
    return is_missing(value)


def opaque_object_in(value: Any) -> str | None:
    """An object whose stored form shows nothing of what it holds."""
    match = re.search(rb'"(<\w+ object>)"', to_json(value))
    return match[1].decode() if match else None


def shorten(value: Any, width: int = 120) -> str:
    text = " ".join(labelled(to_text(value))[: 4 * width].split())
    return text if len(text) <= width else text[: width - 1] + "…"


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {k: v if type(v) is str else _copy(v) for k, v in value.items()}
    return [_copy(v) for v in value] if kind is list else value


def _plain(value: Any) -> Any:
    try:
        if isinstance(value, BaseModel):
            return value.model_dump()
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if image := as_image(value):
            return image.url
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="backslashreplace")
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, decimal.Decimal | PurePath):
            return str(value)
        if hasattr(type(value), "tolist"):
            return value.tolist()
        if hasattr(type(value), "itertuples"):
            return value.to_dict("records")
        # The default holds an address, which would change a row's id and miss the cache.
        default = object.__repr__(value)
        return next((t for t in (repr(value), str(value)) if t != default), _opaque(value))
    except Exception:
        return _opaque(value)


def _opaque(value: Any) -> str:
    return f"<{type(value).__name__} object>"


def _readable(value: Any, parents: tuple[int, ...]) -> Any:
    if isinstance(value, str):
        return _valid_unicode(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float):
        return float(value)
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**64 else str(decimal.Decimal(value))
    if id(value) in parents or len(parents) >= MAX_DEPTH:
        return "…"
    parents = (*parents, id(value))
    if isinstance(value, dict):
        return {_valid_unicode(str(k)): _readable(v, parents) for k, v in value.items()}
    if isinstance(value, list):
        return [_readable(v, parents) for v in value]
    return _readable(_plain(value), parents)


def _valid_unicode(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
