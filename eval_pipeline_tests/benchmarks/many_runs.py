"""What everyday work costs in a store of many runs, most of them watched. Each has 2 s.

python -m eval_pipeline_tests.benchmarks.many_runs [RUNS] [FOLDER]

With FOLDER, the store is kept there, and made only if it is missing.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

import dagster as dg
import duckdb

from eval_pipeline import Result, Suite, evaluate, load_traces
from eval_pipeline.online.intake import backlog
from eval_pipeline.online.intake.ledger import open_ledger
from eval_pipeline.orchestration import watching
from eval_pipeline.orchestration.instance import open_instance
from eval_pipeline.orchestration.source import Source
from eval_pipeline.records.runs import WATCHED
from eval_pipeline.store import Store
from eval_pipeline_tests.benchmarks.trace_loading import agent_trace
from eval_pipeline_tests.cases import answered, exact

ROWS = 20
OWN_SHARE = 0.1
"""The oldest runs are the suite's own, so `latest` lies behind every watched one."""


def run(store, name, **options):
    suite = Suite(name=name, data=answered(ROWS), scorers=[exact], store=store.path)
    return evaluate(suite, progress=False, **options)


def copy_run(result, times):
    """A copy of a real run for each time. Each table is written once, and split by run."""
    ids = [f"{at:%Y%m%d-%H%M%S}-{secrets.token_hex(5)[:9]}" for at in times]
    folder, database = result.journal.folder, duckdb.connect(config={"threads": 1})
    database.execute(
        "CREATE TABLE copies AS SELECT unnest(?) AS copy, unnest(?) AS began", [ids, times]
    )
    for run_id in ids:
        result.store.mark_unsynced(result.store.new_journal(result.run.suite, run_id))
    for file in folder.glob("*.parquet"):
        dates = ", began AS started_at, began AS ended_at" * file.name.startswith("runs.")
        with tempfile.TemporaryDirectory(dir=result.store.path) as parts:
            database.execute(
                f"COPY (SELECT r.* REPLACE (copy AS run_id{dates}), copy FROM '{file}' r, copies "
                f"ORDER BY copy) TO '{parts}' (FORMAT parquet, PARTITION_BY copy)"
            )
            for run_id in ids:
                (part,) = Path(parts, f"copy={run_id}").iterdir()
                part.rename(folder.parent / run_id / file.name)
    return ids


def fill(store, count):
    now, own = datetime.now(UTC), int(count * OWN_SHARE)
    times = [now - timedelta(hours=count - n) for n in range(count)]
    for name, share in (("shop", times[:own]), (f"shop{WATCHED}", times[own:])):
        original = run(store, name)
        copy_run(original, share)
        store.remove([original.journal])


def command(store, *arguments):
    words = [sys.executable, "-m", "eval_pipeline", *arguments, "--store", str(store.path)]
    subprocess.run(words, check=True, capture_output=True)


def timed(name, work):
    before, began = sum(os.times()[:4]), time.perf_counter()
    work()
    print(f"| {name} | {sum(os.times()[:4]) - before:.2f} | {time.perf_counter() - began:.2f} |")


def sensor_of(store):
    """A tick of a watching suite's sensor, on the store's Dagster instance. Each finds a trace."""
    folder = store.path.parent
    (folder / "inbox").mkdir(exist_ok=True)
    (folder / "cases.csv").write_text("question,outputs\nq,a\n")
    (folder / "suite.yaml").write_text("{name: shop, data: cases.csv, watch: inbox/}")
    (sensor,) = watching.define(Source.of(folder / "suite.yaml")).sensors

    (example,) = load_traces(agent_trace(0))

    def tick():
        trace = replace(example, trace_id=secrets.token_hex(16))
        (folder / "inbox" / f"{trace.trace_id}.jsonl").write_text(trace.to_json() + "\n")
        with open_instance(store) as instance:
            sensor.evaluate_tick(dg.build_sensor_context(instance=instance))

    tick()  # It makes Dagster's tables, and the ledger.
    with open_ledger(store, "shop") as ledger, ledger.transaction():
        for journal in store.journals(f"shop{WATCHED}"):
            for row in range(ROWS):
                taken = "INSERT OR IGNORE INTO taken (trace_id, ended, time) VALUES (?, 1, 1)"
                ledger.run(taken, f"{journal.run_id}-{row}")
    return tick


def measure(store):
    some_id = store.journals(f"shop{WATCHED}")[-1].run_id
    by_command = partial(partial, command, store)
    scores = "SELECT avg(score) FROM feedback"
    for name, work in {
        "List 20 runs": lambda: list(islice(store.runs(), 20)),
        "List all runs": lambda: list(store.runs()),
        "Open by id": lambda: Result.load(some_id, store.path),
        "Open by a part of it": lambda: Result.load(some_id[-9:], store.path),
        "Open `latest`": lambda: Result.load("latest", store.path),
        "`runs`": by_command("runs"),
        "`runs --all`": by_command("runs", "--all"),
        "`show ID`": by_command("show", some_id),
        "`show PART`": by_command("show", some_id[-9:]),
        "`show latest`": by_command("show", "latest"),
        "`sql`, over `runs`": by_command("sql", "SELECT suite, count(*) FROM runs GROUP BY ALL"),
        "`sql`, over `feedback`": by_command("sql", scores),
        "`sync`": by_command("sync"),
        "A sensor tick": sensor_of(store),
        "A new watched run": lambda: run(store, f"shop{WATCHED}"),
        "A new run, with nothing to resume": lambda: run(store, "shop", resume=True),
    }.items():
        timed(name, work)
    assert backlog(store, "shop")["waiting_traces"] >= 2, "The ticks took no trace in."
    with duckdb.connect(store.database_path):
        timed("List all runs, while `evals.duckdb` is held", lambda: list(store.runs()))
        timed("`sql`, over `feedback`, while it is held", by_command("sql", scores))


def main(count="5000", folder=None):
    print("| | CPU, s | Clock, s |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        store = Store(Path(folder or temporary) / ".evals")
        if not store.exists:
            timed(f"(Making {count} runs)", partial(fill, store, int(count)))
            timed("(Loading them all into `evals.duckdb`)", store.sync)
        measure(store)


if __name__ == "__main__":
    main(*sys.argv[1:])
