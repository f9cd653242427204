"""Spans as OTLP JSON, with their keys masked. Protobuf's own converter is far slower."""

import base64
import math
import re
from functools import lru_cache
from typing import Any

import orjson

from eval_pipeline.online.receiver.refusal import too_large
from eval_pipeline.records.secrets import (
    MASK,
    is_secret_name,
    mask_address,
    mask_credentials,
    mask_named_keys,
    named_keys,
)

Json = dict[str, Any]

# Each takes two bytes of protobuf, and hundreds as a dict.
_MAX_PARTS = 1_000_000
_HEADER = re.compile(r"(?:request|response)\.(?:header|metadata)\.")
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class Transcriber:
    """For one request."""

    def __init__(self) -> None:
        self._parts = 0

    def each(self, repeated: Any) -> list[Any]:
        self._parts += len(repeated)
        if self._parts > _MAX_PARTS:
            raise too_large(f"it has more than {_MAX_PARTS:,} spans, events and values")
        parts: list[Any] = repeated[:]  # Far quicker than iterating over it.
        return parts

    def resource(self, resource: Any) -> Json:
        return {"attributes": self._attributes(resource.attributes)}

    def scope(self, scope: Any) -> Json:
        attributes = self._attributes(scope.attributes)
        return _stated(name=scope.name, version=scope.version, attributes=attributes)

    def span(self, span: Any) -> Json:
        status = span.status
        return _stated(
            traceId=span.trace_id.hex(),
            spanId=span.span_id.hex(),
            parentSpanId=span.parent_span_id.hex(),
            traceState=span.trace_state,
            flags=span.flags,
            name=_masked(span.name),
            kind=span.kind,
            startTimeUnixNano=str(span.start_time_unix_nano),
            endTimeUnixNano=str(span.end_time_unix_nano),
            attributes=self._attributes(span.attributes),
            droppedAttributesCount=span.dropped_attributes_count,
            events=[self._event(event) for event in self.each(span.events)],
            droppedEventsCount=span.dropped_events_count,
            links=[self._link(link) for link in self.each(span.links)],
            droppedLinksCount=span.dropped_links_count,
            status=_stated(code=status.code, message=_masked_error(status.message)),
        )

    def _event(self, event: Any) -> Json:
        time, attributes = str(event.time_unix_nano), self._attributes(event.attributes)
        return _stated(name=event.name, timeUnixNano=time, attributes=attributes)

    def _link(self, link: Any) -> Json:
        attributes = self._attributes(link.attributes)
        return _stated(
            traceId=link.trace_id.hex(), spanId=link.span_id.hex(), attributes=attributes
        )

    def _attributes(self, pairs: Any) -> list[Json]:
        return [
            {"key": (name := pair.key), "value": self._value(name, pair.value)}
            for pair in self.each(pairs)
        ]

    def _value(self, name: str, value: Any) -> Json:
        if text := value.string_value:
            if _names_a_key(name):
                return {"stringValue": MASK}
            is_error = name.startswith("exception.")
            return {"stringValue": _masked_error(text) if is_error else _masked(text)}
        match value.WhichOneof("value"):
            case "string_value":
                return {"stringValue": ""}
            case "int_value":
                return {"intValue": str(value.int_value)}
            case "bool_value":
                return {"boolValue": value.bool_value}
            case "double_value":
                number = value.double_value
                return {
                    "doubleValue": number if math.isfinite(number) else _NOT_FINITE[str(number)]
                }
            case "array_value":
                values = [self._value(name, each) for each in self.each(value.array_value.values)]
                return {"arrayValue": {"values": values}}
            case "kvlist_value":
                return {"kvlistValue": {"values": self._attributes(value.kvlist_value.values)}}
            case "bytes_value" if _names_a_key(name):
                return {"stringValue": MASK}
            case "bytes_value":
                return {"bytesValue": base64.b64encode(value.bytes_value).decode()}
        return {}


def _stated(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _names_a_key(name: str) -> bool:
    return _ends_as_a_key(name[-80:])  # The cache must not hold long names.


@lru_cache(maxsize=4096)
def _ends_as_a_key(name: str) -> bool:
    if _HEADER.search(name) and is_secret_name(name.rpartition(".")[2]):
        return True
    return bool(named_keys(orjson.dumps({name[-60:]: "value"})))


def _masked(text: str) -> str:
    return mask_address(mask_named_keys(text.encode()).decode() if '"' in text else text)


def _masked_error(text: str) -> str:
    return text and mask_credentials(_masked(text))
