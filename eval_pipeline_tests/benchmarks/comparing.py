"""Seconds to compare two large runs, in Python and by the command.

python -m eval_pipeline_tests.benchmarks.comparing [ROWS]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time

from eval_pipeline import compare, evaluate, scorer

ROUNDS = 5


@scorer
def correct(outputs):
    return outputs > 0.2


@scorer(scale=(0, 1))
def quality(outputs):
    return outputs


def stored_run(rows, seed, store):
    """Its rows are in an order of their own."""
    draws = random.Random(seed)
    order = draws.sample(range(rows), rows)
    data = ({"inputs": {"question": f"q{n}"}, "outputs": draws.random()} for n in order)
    return evaluate(data, [correct, quality], store=store, progress=False).run_id


def in_python(runs, store):
    comparison = compare(*runs, store=store)
    if comparison.notes or comparison.spending.app_cost.difference:
        raise SystemExit(f"The runs were misread: {comparison}")
    return [change.rows for change in comparison.values()]


def by_command(runs, store):
    command = [sys.executable, "-m", "eval_pipeline", "compare", *runs, "--store", store, "--json"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return [change["rows"] for change in json.loads(printed)["metrics"].values()]


def timed(way, runs, store, rows):
    """On the clock, and of CPU with that of child processes."""
    clock, cpu = time.perf_counter(), sum(os.times()[:4])
    if way(runs, store) != [rows, rows]:
        raise SystemExit("Not every row was paired.")
    return time.perf_counter() - clock, sum(os.times()[:4]) - cpu


def main(rows=100_000):
    print(f"Two runs of {rows:,} rows and two metrics; the median of {ROUNDS} rounds.\n")
    print("| | Seconds | Range | CPU seconds |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as store:
        runs = [stored_run(rows, seed, store) for seed in (1, 2)]
        for name, way in (("compare()", in_python), ("eval-pipeline compare", by_command)):
            clock, cpu = zip(*(timed(way, runs, store, rows) for _ in range(ROUNDS)), strict=True)
            print(
                f"| `{name}` | {statistics.median(clock):.2f} | {min(clock):.2f} to "
                f"{max(clock):.2f} | {statistics.median(cpu):.2f} |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
