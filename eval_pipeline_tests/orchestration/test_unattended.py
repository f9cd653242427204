"""The real daemon, the real receiver and a real exporter, and each part killed once."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import dagster as dg
import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from eval_pipeline.online import intake
from eval_pipeline.orchestration import prepare_home
from eval_pipeline.store import Store
from eval_pipeline_tests.projects import CHECKOUT, COMMAND, Project, wait_until

TRACES, PATIENCE = 10_000, 600
# An odd number, so that some traces have their two spans in two requests.
SPANS_IN_A_REQUEST = 199

_CHECKS = """\
import os, time
from pathlib import Path

def answered(outputs) -> bool:
    held = Path(__file__).with_name("held")
    if outputs == "watched 700" and not held.exists():
        held.write_text(str(os.getpid()))
        time.sleep(600)  # Until the test kills this run.
    return bool(outputs)
"""


@pytest.fixture
def start():
    """Each process leads a group of its own, so that what it starts ends with the test too."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def start(*arguments, **environment):
        process = subprocess.Popen(
            list(map(str, arguments)), env=os.environ | environment, start_new_session=True
        )
        processes.callback(end, process)
        return process

    with ExitStack() as processes:
        yield start


def recorded_requests():
    provider, memory = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(memory))
    tracer = provider.get_tracer("app")
    for number in range(TRACES):
        said = {"input.value": f"question {number}", "output.value": f"watched {number}"}
        with tracer.start_as_current_span("app", attributes=said):
            tracer.start_span("step").end()
    spans = memory.get_finished_spans()
    return [spans[n : n + SPANS_IN_A_REQUEST] for n in range(0, len(spans), SPANS_IN_A_REQUEST)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_every_acknowledged_trace_is_scored_once_though_each_part_is_killed(start):
    project = Project(
        scorers=["checks.py:answered"],
        gates=["answered/mean >= 1"],
        schedule="* * * * *",
        watch={"folder": "inbox", "every": "2s", "quiet": "2s", "retry_after": "1s"},
    )
    project.write("checks.py", _CHECKS)
    store, held = Store(project.store), project.folder / "held"
    home = prepare_home(store)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def start_daemon():
        return start(
            *(sys.executable, "-m", "dagster._daemon", "run", "-m", "eval_pipeline.definitions"),
            DAGSTER_HOME=str(home),
            EVAL_PIPELINE_SUITES=str(project.path),
            PYTHONPATH=str(CHECKOUT),
        )

    def start_receiver():
        receiver = start(*COMMAND, "receive", project.path, "--port", port)
        wait_until(lambda: is_listening(port), PATIENCE)
        return receiver

    def export(requests):
        exporter = OTLPSpanExporter(f"http://127.0.0.1:{port}/v1/traces")
        for spans in requests:
            wait_until(lambda s=spans: exporter.export(s) is SpanExportResult.SUCCESS, PATIENCE)
            acknowledged.update(f"{span.context.trace_id:032x}" for span in spans)
        exporter.shutdown()

    def is_done():
        scored = sum(run.item_count for run in project.runs() if run.is_watched and run.ended_at)
        return scored >= TRACES and not any(intake.backlog(store, "bot").values())

    def dagster_runs(job, *statuses):
        return instance.get_runs(dg.RunsFilter(job_name=job, statuses=statuses))

    daemon, receiver = start_daemon(), start_receiver()
    requests, acknowledged = recorded_requests(), Counter()
    exporting = threading.Thread(target=export, args=[requests[:60]], daemon=True)
    exporting.start()
    wait_until(lambda: len(acknowledged) > 2000, PATIENCE)
    receiver.kill()
    receiver.wait()
    start_receiver()
    exporting.join(PATIENCE)

    wait_until(lambda: held.exists() and held.read_text(), PATIENCE)
    daemon.kill()
    daemon.wait()
    os.kill(int(held.read_text()), signal.SIGKILL)
    # Its code server goes too, as when a machine dies. Nobody is left to report the run's end.
    os.killpg(daemon.pid, signal.SIGKILL)
    export(requests[60:])
    start_daemon()

    with dg.DagsterInstance.from_config(str(home)) as instance:
        wait_until(is_done, PATIENCE, every=1)
        wait_until(lambda: dagster_runs("bot_evaluation", dg.DagsterRunStatus.SUCCESS), PATIENCE, 1)
        assert len(dagster_runs("bot_watching", dg.DagsterRunStatus.FAILURE)) == 1
        scheduled = dagster_runs("bot_evaluation", dg.DagsterRunStatus.SUCCESS)[0]
        assert "dagster/schedule_name" in scheduled.tags

    watched = "run_id IN (SELECT run_id FROM runs WHERE suite LIKE '%watch')"
    scores = store.sql(f"SELECT trace_id FROM feedback WHERE state = 'scored' AND {watched}")[1]
    spans = store.sql(f"SELECT trace_id FROM spans WHERE {watched}")[1]
    assert len(acknowledged) == TRACES
    assert Counter(trace_id for (trace_id,) in scores) == dict.fromkeys(acknowledged, 1)
    assert Counter(trace_id for (trace_id,) in spans) == acknowledged
    assert not list(Path(store.online("bot"), "intake").glob("*.jsonl"))
