"""What one tick of the sensor costs: python -m eval_pipeline_tests.benchmarks.watching"""

import json
import math
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import dagster as dg

from eval_pipeline import Suite
from eval_pipeline.online import intake, watching
from eval_pipeline.online.intake import batches
from eval_pipeline.online.intake.ledger import open_ledger
from eval_pipeline.orchestration import build_definitions
from eval_pipeline.orchestration.instance import open_instance
from eval_pipeline.store import Store
from eval_pipeline_tests.datasets.exports import chat, otlp, raw

TRACES_IN_A_FILE, TRACES_IN_A_LINE, REPEATS = 1000, 100, 5


def write(first):
    """Each trace has a root and a call to a model, in OTLP JSON."""
    with Path(f"inbox/{first}.jsonl").open("w") as file:
        for start in range(first, first + TRACES_IN_A_FILE, TRACES_IN_A_LINE):
            spans = [
                span
                for n in range(start, start + TRACES_IN_A_LINE)
                for span in (
                    raw(1, "app", trace=n),
                    raw(2, "chat", 1, chat(f"Question {n}? " * 5, "An answer. " * 20), trace=n),
                )
            ]
            print(json.dumps(otlp(spans)), file=file)


def cpu_seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def cut_all(suite):
    with open_ledger(Store(), suite.name) as ledger:
        while batch := batches.cut(ledger, suite.watch, time.time()):
            batches.finish(ledger, batch)


def measure(history):
    Path("inbox").mkdir()
    suite = Suite(watch={"folder": "inbox", "quiet": 0})
    for first in range(0, history, TRACES_IN_A_FILE):
        write(first)
    reading = cpu_seconds(watching.look, suite, time.time(), math.inf)
    assert intake.backlog(Store(), suite.name)["waiting_traces"] == history
    cutting = cpu_seconds(cut_all, suite)
    sensor = build_definitions(suite).resolve_sensor_def(f"{suite.name}_new_traces")
    context, idle, busy = dg.build_sensor_context(open_instance(Store())), [], []
    for repeat in range(REPEATS):
        idle.append(cpu_seconds(sensor, context))
        write(history + repeat * TRACES_IN_A_FILE)
        busy.append(cpu_seconds(sensor, context))
        assert intake.backlog(Store(), suite.name)["waiting_traces"] == TRACES_IN_A_FILE
        cut_all(suite)
    size = sum(path.stat().st_size for path in Store().path.rglob("ledger.sqlite"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{history:,} traces of history: nothing new {statistics.median(idle) * 1000:.1f} ms, "
        f"{TRACES_IN_A_FILE:,} new {statistics.median(busy) * 1000:.0f} ms. Reading them all took "
        f"{reading:.1f} s and batching {cutting:.1f} s. Ledger {size / 1e6:.1f} MB, "
        f"peak memory {peak / 1000:.0f} MB."
    )


if __name__ == "__main__":
    for history in map(int, sys.argv[1:] or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            measure(history)
