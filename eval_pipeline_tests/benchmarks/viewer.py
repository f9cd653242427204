"""How long each page of the viewer takes over HTTP on a large run. Each has 0.5 s.

python -m eval_pipeline_tests.benchmarks.viewer [FOLDER] [ROWS]

With FOLDER, the store is kept there, and made only if it is missing. It exits 1 on a miss.
"""

import multiprocessing
import re
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil

from eval_pipeline import Feedback, Suite, add_labels, evaluate, scorer
from eval_pipeline.records.runs import WATCHED
from eval_pipeline.store import Store
from eval_pipeline.viewer.links import Links
from eval_pipeline_tests.benchmarks import many_runs
from eval_pipeline_tests.projects import started, wait_until

TARGET = 0.5
TIMES = 5
RATER = "ann"
OTHER_RUNS = 5000
TOPICS = ["refunds", "delivery", "accounts", "payments", "returns", "sizes", "stock"]


def rows(count):
    for n in range(count):
        topic = TOPICS[n % len(TOPICS)]
        yield {
            "id": f"case-{n}",
            "inputs": {"question": f"I wrote last week about {topic}. What became of order {n}"},
            "expectations": {"expected_response": f"Order {n} left on day {n % 28}."},
            "tags": {"topic": topic, "plan": "free" if n % 3 else "paid", "shop": f"s{n % 41}"},
        }


def app(wrong_every):
    def answer(question):
        n = int(question.rpartition(" ")[2])
        if n % 997 == 1:
            raise TimeoutError("the orders' database did not answer")
        fact = f"Order {n} left on day {n % 28}." if n % wrong_every else "I cannot find it."
        return f"Thank you for writing. {fact} " + "Tell us if we can do more for you. " * (n % 9)

    return answer


@scorer
def states_the_fact(outputs, expectations):
    fact = expectations["expected_response"]
    return Feedback(
        value=fact in outputs,
        rationale=f"The answer was searched for `{fact}`",
        metadata={"confidence": 0.5 + len(outputs) % 50 / 100},
    )


@scorer(scale=(0, 1), pass_if=">= 0.3")
def style(outputs):
    brevity = min(1, 90 / len(outputs))
    return [
        Feedback(name="brevity", value=brevity, rationale=f"It has {len(outputs)} characters."),
        Feedback(name="warmth", value=0.2 if "cannot" in outputs else 0.9),
    ]


def run(store, name, count, wrong_every):
    scorers, gates = [states_the_fact, style], ["states_the_fact/mean >= 0.85"]
    suite = Suite(
        name=name,
        data=rows(count),
        predict_fn=app(wrong_every),
        scorers=scorers,
        gates=gates,
        store=store.path,
    )
    return evaluate(suite, progress=False)


def fill(store, count):
    for wrong_every in (10, 6):
        run(store, "large", count, wrong_every)
    now, own = datetime.now(UTC), OTHER_RUNS // 10
    times = [now - timedelta(hours=OTHER_RUNS - n) for n in range(OTHER_RUNS)]
    for name, share in (("shop", times[:own]), (f"shop{WATCHED}", times[own:])):
        original = many_runs.run(store, name)
        many_runs.copy_run(original, share)
        store.remove([original.journal])
    store.sync()


def label_some(store):
    """Without labels, the pages of review and agreement would have little to do."""
    latest, _ = next(store.runs("large"))
    labels = {f"case-{n}": "yes" if n % 12 else "no" for n in range(2, latest.item_count, 199)}
    add_labels(latest.run_id, labels, metric="states_the_fact", rater=RATER, store=store.path)


def addresses(store):
    (latest, _), (before, _) = list(store.runs("large"))[:2]
    links, run_id, last = Links(), latest.run_id, latest.item_count - 1
    return {
        "Runs": links.runs(),
        "A suite's runs": links.runs(suite="shop", page=5),
        "Watched runs": links.runs(suite=f"shop{WATCHED}", page=50),
        "A run": links.run(run_id),
        "Its last rows": links.run(run_id, page=latest.item_count // 50),
        "Filtered": links.run(run_id, metric="brevity", outcome="failing", tag="plan=paid"),
        "By state": links.run(run_id, state="app_failed"),
        "Searched": links.run(run_id, search="Order 777"),
        "Searched, for what all rows hold": links.run(run_id, search="thank"),
        "Sorted by score": links.run(run_id, metric="brevity", sort="lowest"),
        "Sorted by time": links.run(run_id, sort="slowest"),
        "A row": links.row(run_id, last),
        "An explanation": links.explanation(run_id, last),
        "A comparison": links.comparison(run_id, baseline=before.run_id),
        "Review": links.review(run_id, metric="states_the_fact"),
        "Agreement": links.agreement(run_id),
    }


def keep_writing(path):
    while True:
        run(Store(path), "writing", 20_000, 7)


@contextmanager
def another_run_writing(store):
    writer = multiprocessing.get_context("spawn").Process(target=keep_writing, args=[store.path])
    writer.start()
    try:
        wait_until(lambda: any(any(j.folder.glob("feedback.*")) for j in store.journals("writing")))
        yield
        assert writer.is_alive(), "The other run ended early."
    finally:
        writer.kill()
        writer.join()
        store.remove(store.journals("writing"))
        store.sync()


@contextmanager
def viewer(store):
    """Gives what times an address: on the clock and in the server's CPU, first and later."""

    def once(address):
        cpu, began = sum(process.cpu_times()[:2]), time.perf_counter()
        client.get(address).raise_for_status()
        return time.perf_counter() - began, sum(process.cpu_times()[:2]) - cpu

    def timed(address):
        first, *later = (once(address) for _ in range(1 + TIMES))
        clocks, cpus = zip(*later, strict=True)
        return first[0], max(clocks), first[1], statistics.median(cpus)

    with started("view", "--port", 0, "--store", store.path) as server:
        url, process = (
            re.search(r"http://\S+", server.stdout.readline())[0],
            psutil.Process(server.pid),
        )
        with httpx.Client(
            base_url=url,
            cookies={"rater": RATER},
            trust_env=False,
            timeout=60,
            follow_redirects=True,
        ) as client:
            yield timed


def measure(store, pages, title):
    """With a new server, so that a first request finds nothing remembered by an earlier table."""
    print(f"\n| {title} | Clock, s: first | worst later | CPU, s: first | median later |")
    print("|---|--:|--:|--:|--:|")
    missed = []
    with viewer(store) as timed:
        for name, address in pages.items():
            figures = timed(address)
            print(f"| {name} | {' | '.join(f'{each:.2f}' for each in figures)} |", flush=True)
            missed += [f"{name} ({title.lower()})"] * (max(figures[:2]) >= TARGET)
    return missed


def main(folder=None, count="100000"):
    with tempfile.TemporaryDirectory() as temporary:
        store = Store(Path(folder or temporary))
        if not store.exists:
            fill(store, int(count))
        label_some(store)
        pages = addresses(store)
        missed = measure(store, pages, "Alone")
        with another_run_writing(store):
            missed += measure(store, pages, "While a run writes")
    sys.exit(f"\nOver {TARGET} s: {'; '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
