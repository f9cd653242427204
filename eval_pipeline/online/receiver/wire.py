"""OTLP's requests and answers as they travel: protobuf or JSON, perhaps gzipped."""

import base64
import gzip
import io
import zlib
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from eval_pipeline.datasets.file_formats.jsonl import DECODER
from eval_pipeline.online.receiver.refusal import RefusalError, too_large
from eval_pipeline.records.secrets import mask_credentials
from eval_pipeline.records.values import as_stored

PROTOBUF, JSON = "application/x-protobuf", "application/json"

_MAX_OBJECTS = 1_500_000  # More than 20 MiB of real spans have.
_IDS = ("traceId", "spanId", "parentSpanId")
_NO_ID = b"?"
"""Of the wrong size, so that its span alone is rejected."""


def unpacked(body: bytes, limit: int) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise RefusalError(400, "The body is not gzip, or is cut short.") from None
    if len(content) > limit:
        raise too_large(f"it unpacks to more than {limit:,} bytes")
    return content


def read_request(body: bytes, media_type: str) -> ExportTraceServiceRequest:
    request = ExportTraceServiceRequest()
    try:
        if media_type == PROTOBUF:
            request.ParseFromString(body)
        elif body.strip():
            json_format.ParseDict(_as_protobuf_spells_it(body), request, ignore_unknown_fields=True)
    except (DecodeError, json_format.ParseError, ValueError, RecursionError) as error:
        cause = mask_credentials(str(error)[:300]).rstrip(".")
        raise RefusalError(400, f"The body is not OTLP traces as {media_type}: {cause}.") from None
    return request


def success(media_type: str, rejected: int, reason: str) -> bytes:
    answer = ExportTraceServiceResponse()
    if rejected:
        answer.partial_success.rejected_spans = rejected
        answer.partial_success.error_message = reason
    if media_type == JSON:
        return orjson.dumps(json_format.MessageToDict(answer))
    return bytes(answer.SerializeToString())


def failure(media_type: str, reason: str) -> bytes:
    """A google.rpc.Status, of which OTLP uses only the message."""
    if media_type == JSON:
        return orjson.dumps({"message": reason})
    # The message is field 2, as Any's value is, which spares a package for this one field.
    return AnyMessage(value=reason.encode()).SerializeToString()


def _as_protobuf_spells_it(body: bytes) -> dict[str, Any]:
    """OTLP's JSON has ids in hex, where protobuf's has base64."""
    if body.count(b"{") > _MAX_OBJECTS:
        raise too_large(f"it has more than {_MAX_OBJECTS:,} objects")
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError:
        # JavaScript's SDK leaves half a surrogate pair where it cuts a long value short.
        document = as_stored(DECODER.decode(body.decode()))
    if not isinstance(document, dict):
        raise ValueError("it is not an object with `resourceSpans`")
    if "resource_spans" in document:
        raise ValueError("its keys must be in lowerCamelCase, as `resourceSpans` is")
    for batch in _objects(document, "resourceSpans"):
        for scope in _objects(batch, "scopeSpans"):
            for span in _objects(scope, "spans"):
                for holder in (span, *_objects(span, "links")):
                    holder |= {key: _base64(holder[key]) for key in _IDS if holder.get(key)}
    return document


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = parent.get(key) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError(f"`{key}` is not a list of objects")
    return found


def _base64(hex_id: Any) -> str:
    try:
        raw = bytes.fromhex(hex_id)
    except (TypeError, ValueError):
        raw = _NO_ID
    return base64.b64encode(raw).decode()
