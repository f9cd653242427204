"""A receiver on loopback, and requests to send it."""

from contextlib import closing, contextmanager
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from eval_pipeline.online.metrics import metrics_route, of_receiver
from eval_pipeline.online.receiver import Limits, Receiver, receiver_app
from eval_pipeline.records import Secrets
from eval_pipeline.store import Store
from eval_pipeline_tests.servers import served

PROTOBUF = {"Content-Type": "application/x-protobuf"}
JSON = {"Content-Type": "application/json"}
START = 1_800_000_000 * 10**9


@contextmanager
def receiving(folder="inbox", token=None, environment=None, header_seconds=10, **limits):
    receiver = Receiver(Path(folder).absolute(), Secrets(environment or {}), Limits(**limits))
    route = metrics_route(Store(), more=lambda: of_receiver(receiver.spans, receiver.answers))
    app = receiver_app(receiver, token, [route])
    with closing(receiver.inbox), served(app, header_seconds=header_seconds) as client:
        yield client


def json_span(number, attributes=None, **fields):
    pairs = [
        {"key": key, "value": {"stringValue": value} if isinstance(value, str) else value}
        for key, value in (attributes or {}).items()
    ]
    return {
        "traceId": f"{number:032x}",
        "spanId": f"{number:016x}",
        "name": "answer",
        "startTimeUnixNano": str(START),
        "endTimeUnixNano": START + 10**9,
        "attributes": pairs,
    } | fields


def json_request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def protobuf_request(*numbers, text="Hello"):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in numbers:
        span = spans.add(trace_id=number.to_bytes(16), span_id=number.to_bytes(8), name="answer")
        span.start_time_unix_nano, span.end_time_unix_nano = START, START + 10**9
        span.attributes.add(key="input.value").value.string_value = text
    return request.SerializeToString()


def send(client, *numbers, headers=None, **more):
    content = protobuf_request(*numbers, **more)
    return client.post("/v1/traces", content=content, headers=PROTOBUF | (headers or {}))
