import gzip
import json
import math
import os
import re
import resource
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from eval_pipeline import load_traces
from eval_pipeline.online import guards, serving
from eval_pipeline.records import SetupError
from eval_pipeline_tests.online.receiving import (
    JSON,
    PROTOBUF,
    json_request,
    json_span,
    protobuf_request,
    receiving,
    send,
)
from eval_pipeline_tests.projects import Project, command, started, wait_until

TOKEN = "a-token-of-some-length-7"


def files(folder="inbox"):
    return sorted(Path(folder).glob("*.jsonl"))


def received(folder="inbox"):
    return sorted(int(t.trace_id, 16) for path in files(folder) for t in load_traces(path))


def reason_of(response):
    if response.headers["content-type"] == JSON["Content-Type"]:
        return response.json()["message"]
    return Status.FromString(response.content).message


def connect(client, sent=b""):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    connection.sendall(sent)
    return connection


def half_a_request(client, size):
    head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return connect(client, f"{head}Content-Length: {2 * size}\r\n\r\n{' ' * size}".encode())


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_an_sdks_spans_read_back_as_from_its_own_protobuf(compression):
    provider, memory = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(memory))
    tracer = provider.get_tracer("shop")
    values = {"n": -(2**63), "zero": 0, "no": False, "x": 0.1, "far": -math.inf, "empty": ""}
    values |= {"list": ["a", "b"], "raw": b"\x00\xff", "text": 'é\n\u2028"\\ 😀'}
    with tracer.start_as_current_span("answer", attributes={"input.value": "Why?"}):
        child = tracer.start_span("search", attributes=values)
        child.add_event("retry", {"attempt": 2})
        child.set_status(StatusCode.ERROR, "No index")
        child.end()
    spans = memory.get_finished_spans()
    Path("sent.pb").write_bytes(encode_spans(spans).SerializeToString())

    with receiving(token=TOKEN) as client:
        url, headers = str(client.base_url.join("/v1/traces")), {"Authorization": f"Bearer {TOKEN}"}
        exporter = OTLPSpanExporter(url, headers=headers, compression=compression)
        assert exporter.export(spans) is SpanExportResult.SUCCESS
        exporter.shutdown()

    (trace,) = load_traces(files()[0])
    assert [trace] == list(load_traces("sent.pb"))
    assert trace.spans[1].attributes["text"] == values["text"]


def test_json_has_hex_ids_in_any_case_and_unknown_fields_are_ignored():
    span = json_span(0xAB, {"input.value": "cut \ud83d"}, traceId=f"{0xAB:032X}", later=1, kind=2)
    body = json.dumps(json_request(span) | {"inputs": "unknown"})
    with receiving() as client:
        headers = {"Content-Type": "application/json; charset=utf-8"}
        response = client.post("/v1/traces", content=body, headers=headers)
    assert (response.status_code, response.json()) == (200, {})
    (trace,) = load_traces(files()[0])
    assert trace.trace_id == f"{0xAB:032x}" and trace.root.inputs.startswith("cut ")


def test_an_empty_request_succeeds_and_writes_nothing():
    with receiving() as client:
        for headers, body in [(PROTOBUF, b""), (JSON, "{}"), (JSON, json.dumps(json_request()))]:
            response = client.post("/v1/traces", content=body, headers=headers)
            assert response.status_code == 200
            assert response.headers["content-type"] == headers["Content-Type"]
    assert not files()


def test_spans_that_could_not_be_read_are_rejected_and_the_rest_kept():
    bad = [
        json_span(2, traceId="not hex"),
        json_span(3, spanId=""),
        json_span(4, parentSpanId="abcd"),
        json_span(5, endTimeUnixNano=str(2**63)),
        json_span(6, {"input.value": "[" * 150 + "]" * 150, "input.mime_type": "application/json"}),
    ]
    with receiving() as client:
        some = client.post("/v1/traces", json=json_request(json_span(1), *bad))
        none = client.post("/v1/traces", json=json_request(bad[-1]))
        binary = ExportTraceServiceResponse.FromString(send(client, 0, 7).content)
    assert some.status_code == 200 and some.json()["partialSuccess"]["rejectedSpans"] == "5"
    assert none.status_code == 400 and "nested" in reason_of(none)
    assert binary.partial_success.rejected_spans == 1
    assert "trace id" in binary.partial_success.error_message
    assert received() == [1, 7]


def test_a_bad_request_gets_its_status_and_reason_in_its_own_encoding():
    packed = {"Content-Encoding": "gzip"}
    cases = [
        (PROTOBUF, b"\n\xff", 400, "not OTLP"),
        (JSON, b"{", 400, "not OTLP"),
        (JSON, b"[]", 400, "resourceSpans"),
        (JSON, b"[" * 5000, 400, "not OTLP"),
        (JSON, b'{"resourceSpans": [3]}', 400, "list of objects"),
        (JSON, b'{"resource_spans": []}', 400, "lowerCamelCase"),
        (JSON, b'{"resourceSpans": [{"resource": 3}]}', 400, "not OTLP"),
        (JSON, json.dumps(json_request(json_span(1, name=[]))), 400, "name"),
        (JSON | packed, b"{}", 400, "gzip"),
        (PROTOBUF | packed, gzip.compress(protobuf_request(1))[:-9], 400, "cut short"),
        (JSON | {"Content-Encoding": "br"}, b"{}", 415, "gzip"),
        (JSON, b" " * 10_001, 413, "10,000"),
        (JSON, iter([b" " * 6000] * 2), 413, "10,000"),
        (JSON | packed, gzip.compress(b" " * 10**6), 413, "unpacks"),
    ]
    with receiving(request_bytes=10_000) as client:
        for headers, body, status, words in cases:
            response = client.post("/v1/traces", content=body, headers=headers)
            assert response.status_code == status and words in reason_of(response)
            assert response.headers["content-type"] == headers["Content-Type"]
        assert send(client, 1, headers={"Content-Type": "text/plain"}).status_code == 415
        assert client.get("/v1/traces").headers["allow"] == "POST"
        assert "/v1/traces" in reason_of(client.post("/v1/logs", json={}))
    assert not files()


def test_keys_are_masked_before_they_are_written():
    attributes = {
        "http.request.header.authorization": {"arrayValue": {"values": [{"stringValue": "LEAK"}]}},
        "http.request.header.cookie": "LEAK",
        "x-api-key": "LEAK",
        "url.full": "https://shop.test/?key=LEAK",
        "llm.invocation_parameters": '{"api_key": "LEAK", "seed": 1}',
        "note": "The key is LEAK-0123456789.",
        "cut": 'It ends at "api_key":',
        "session.key": "kept",
    }
    span = json_span(1, attributes, status={"code": 2, "message": "Bearer LEAKLEAKLEAKLEAK"})
    with receiving(environment={"SHOP_API_KEY": "LEAK-0123456789"}) as client:
        assert client.post("/v1/traces", json=json_request(span)).json() == {}
    assert "LEAK" not in files()[0].read_text()
    kept = next(iter(load_traces(files()[0]))).root.attributes
    assert (kept["session.key"], kept["cut"]) == ("kept", attributes["cut"])


def test_no_answer_comes_before_its_fsync_and_requests_share_one(monkeypatch):
    synced, fsync = [], os.fsync

    def slow_fsync(descriptor):
        lines = b"".join(path.read_bytes() for path in files())
        if lines and not synced:
            wait_until(lambda: len(under_way) == 12)
            client.get("/metrics")  # By its answer, the others have arrived.
        fsync(descriptor)
        synced.extend([lines] if lines else [])

    def is_on_disk_when_answered(number):
        under_way.append(number)
        return send(client, number).is_success and f"{number:032x}".encode() in synced[-1]

    under_way = []
    with receiving() as client, ThreadPoolExecutor(12) as pool:
        monkeypatch.setattr(os, "fsync", slow_fsync)
        assert all(pool.map(is_on_disk_when_answered, range(1, 61)))
    assert received() == list(range(1, 61))
    assert len(synced) < 60 and len(files()) == 1


def test_files_rotate_and_each_receiver_has_its_own():
    with receiving(file_bytes=500) as one, receiving() as other:
        for number in range(1, 5):
            assert send(one, number).is_success and send(other, number + 4).is_success
        assert [len(path.read_bytes().splitlines()) for path in files()] == [2, 2, 4]
        shutil.rmtree("inbox")
        assert send(other, 9).is_success
    assert received() == [9]


def test_a_line_torn_by_a_kill_is_cut_at_the_next_start():
    with receiving() as client:
        send(client, 1)
    with files()[0].open("ab") as file:
        file.write(b'{"resourceSpans":[{"reso')
    with receiving() as client:
        send(client, 2)
    assert received() == [1, 2]


def test_a_nearly_full_disk_is_pushed_back():
    with receiving(free_bytes=2**62) as client:
        response = send(client, 1)
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")
    assert "nearly full" in reason_of(response) and not files()


@pytest.mark.parametrize(("limit", "status"), [({"requests": 1}, 429), ({"held_bytes": 1000}, 503)])
def test_a_busy_receiver_pushes_back_until_it_has_room(limit, status):
    with receiving(**limit) as client:
        with half_a_request(client, 950):
            wait_until(lambda: send(client, 1).status_code == status)
            assert send(client, 2).headers["retry-after"] == "2"
        wait_until(lambda: send(client, 3).is_success)
    assert 2 not in received()


def test_slow_clients_are_let_go():
    with (
        receiving(request_seconds=0.2, header_seconds=0.5) as client,
        half_a_request(client, 10) as slow_body,
        connect(client, b"POST /v1/tr") as slow_head,
    ):
        assert slow_body.recv(100).startswith(b"HTTP/1.1 503")
        assert slow_head.recv(100) == b""


def test_web_pages_can_neither_post_nor_read():
    pages = [
        {"Origin": "https://shop.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "shop.test", "Origin": "http://shop.test"},
        {"Host": "localhost.shop.test"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ]
    with receiving() as client:
        for headers in pages:
            assert send(client, 1, headers=headers).status_code == 403
            assert client.get("/metrics", headers=headers).status_code == 403
        for host in ("localhost:4318", "[::1]:4318"):
            assert send(client, 2, headers={"Host": host}).is_success
    assert set(received()) == {2}


def test_a_token_guards_every_route(caplog):
    with receiving(token=TOKEN) as client:
        for given in (b"", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()):
            assert send(client, 1, headers={"Authorization": given}).status_code == 401
        assert client.get("/metrics").headers["www-authenticate"] == "Bearer"
        allowed = {"Authorization": f"bearer {TOKEN}", "Host": "receiver.test"}
        assert send(client, 2, headers=allowed).is_success
        counts = client.get("/metrics", headers=allowed).text
    assert received() == [2] and TOKEN not in caplog.text
    assert 'eval_pipeline_receiver_spans_total{outcome="accepted"} 1.0' in counts


def test_start_up_needs_a_token_beyond_loopback_and_a_free_port(monkeypatch):
    monkeypatch.delenv(guards.TOKEN_VARIABLE, raising=False)
    assert guards.token_for("localhost") is guards.token_for("::1") is None
    for host in ("0.0.0.0", "::", ""):
        with pytest.raises(SetupError, match=guards.TOKEN_VARIABLE):
            guards.token_for(host)
    monkeypatch.setenv(guards.TOKEN_VARIABLE, "short")
    with pytest.raises(SetupError, match="16"):
        guards.token_for("localhost")
    with serving.listen("127.0.0.1", 0) as taken, pytest.raises(SetupError, match="in use"):
        serving.listen(*taken.getsockname())


@pytest.mark.slow
def test_all_that_is_acknowledged_outlives_failed_writes_and_a_kill():
    project, acknowledged = Project(watch="inbox/"), []

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    def client_of(process):
        url = re.search(r"http://[^/]+", process.stdout.readline())[0]
        return httpx.Client(base_url=url, trust_env=False, timeout=60)

    def post(number):
        try:
            status = send(client, number, text="x" * 3000).status_code
        except httpx.TransportError:
            return None
        acknowledged.extend([number] * (status == 200))
        if len(acknowledged) >= 60:
            process.kill()
        return status

    with (
        started("receive", project.path, "--port", 0, preexec_fn=small_files) as process,
        client_of(process) as client,
        ThreadPoolExecutor(4) as pool,
    ):
        assert set(pool.map(post, range(1, 400))) == {200, 503, None}
    with started("receive", project.folder, "--port", 0) as process, client_of(process) as client:
        assert send(client, 1000).is_success
        assert 'eval_pipeline_backlog{of="waiting_traces"' in client.get("/metrics").text
    assert {*acknowledged, 1000} <= set(received(project.folder / "inbox"))


@pytest.mark.slow
def test_a_suite_that_watches_nothing_cannot_receive():
    done = command("receive", Project().path, "--port", 0)
    assert done.returncode == 2 and "watch: inbox/" in done.stderr
