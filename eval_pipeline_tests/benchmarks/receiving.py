"""Spans a CPU second through the receiver, and the CPU time of a scrape of /metrics.

python -m eval_pipeline_tests.benchmarks.receiving [RUNS]
"""

import contextlib
import gzip
import json
import math
import os
import random
import shutil
import statistics
import sys
import tempfile
import time

from eval_pipeline import evaluate, scorer
from eval_pipeline.online.metrics import scrape
from eval_pipeline.online.receiver.wire import read_request
from eval_pipeline.store import Store
from eval_pipeline_tests.benchmarks.trace_loading import WORDS
from eval_pipeline_tests.online.receiving import JSON, PROTOBUF, json_request, json_span, receiving

ROUNDS = 7


def request_of(count, words):
    """Traces of four spans, each with six attributes."""
    draw, spans = random.Random(0), []
    for number in range(count):
        lead = number - number % 4 + 1
        attributes = {
            "openinference.span.kind": "LLM" if number % 4 else "CHAIN",
            "input.value": " ".join(draw.choices(WORDS, k=words)),
            "output.value": " ".join(draw.choices(WORDS, k=words)),
            "llm.model_name": "gpt-4o-mini",
            "llm.invocation_parameters": '{"temperature": 0}',
            "llm.token_count.prompt": {"intValue": "400"},
        }
        parent = f"{lead:016x}" if number % 4 else ""
        spans.append(json_span(number + 1, attributes, traceId=f"{lead:032x}", parentSpanId=parent))
    return json.dumps(json_request(*spans)).encode()


def cpu_seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def spans_a_second(client, count, words):
    text = request_of(count, words)
    binary = read_request(text, JSON["Content-Type"]).SerializeToString()
    packed = gzip.compress(binary), PROTOBUF | {"Content-Encoding": "gzip"}

    def rate(body, headers):
        def post():
            client.post("/v1/traces", content=body, headers=headers).raise_for_status()

        return count / statistics.median(cpu_seconds(post) for _ in range(ROUNDS))

    return [rate(binary, PROTOBUF), rate(*packed), rate(text, JSON)]


def scrapes(runs):
    def run():
        rows = [{"inputs": {"question": str(n)}, "outputs": "a"} for n in range(100)]
        return evaluate(data=rows, scorers=[scorer(is_short)], store=store.path, progress=False)

    store = Store("store")
    folder = store.find(run().run_id)[1].folder
    for number in range(1, runs):
        shutil.copytree(folder, folder.with_name(f"2000-{number}"), copy_function=os.link)
    first = cpu_seconds(lambda: scrape(store, seconds=math.inf))
    idle = statistics.median(cpu_seconds(lambda: scrape(store)) for _ in range(ROUNDS))
    run()
    return first, idle, cpu_seconds(lambda: scrape(store))


def is_short(outputs):
    return len(outputs) < 10


def main(runs=1000):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("| Spans a request | Words a span | Protobuf | Gzipped | JSON |")
        with receiving() as client:
            for count, words in [(4, 50), (512, 50), (5120, 50), (512, 1000)]:
                rates = " | ".join(f"{r:,.0f}" for r in spans_a_second(client, count, words))
                print(f"| {count:,} | {2 * words:,} | {rates} |")
        first, idle, new = scrapes(runs)
        print(f"{runs:,} runs: first scrape {first:.2f} s, idle {idle:.4f} s, one new {new:.4f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
