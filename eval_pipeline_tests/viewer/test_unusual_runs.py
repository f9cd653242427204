"""Every page and every file, for each kind of run that is not a plain finished one."""

import re
import subprocess
import sys
import time
from html import unescape
from pathlib import Path

import pytest

from eval_pipeline import ConversationSimulator, Result, export, export_ratings, pairwise, report
from eval_pipeline.records import SetupError
from eval_pipeline.reports.exporting import OF_ROWS, OF_TRACES
from eval_pipeline.viewer.links import Links
from eval_pipeline_tests.engine.test_resuming import interrupt_when
from eval_pipeline_tests.fake_provider import verdict
from eval_pipeline_tests.review.test_feeding_back import good, traced, watch
from eval_pipeline_tests.simulation import test_simulator as simulated

DIES = """
import os, time
from eval_pipeline import Result, evaluate, scorer

@scorer
def good(outputs) -> bool:
    return True

def app(question):
    while question == "last" and not Result.load().journal.query("FROM {traces}"):
        time.sleep(0.05)
    return os._exit(9) if question == "last" else "fine"

rows = [{"inputs": {"question": each}} for each in ("first", "last")]
evaluate(rows, [good], app, name="bot", concurrency=1, progress=False)
"""


def killed():
    Path("dies.py").write_text(DIES)
    assert subprocess.run([sys.executable, "dies.py"], timeout=120, check=False).returncode == 9
    return Result.load()


def questions(count):
    return [{"inputs": {"question": f"q{n}"}} for n in range(count)]


def dawdle(question):
    time.sleep(0.02)
    return "fine"


def crash(question):
    raise RuntimeError("down")


@pytest.fixture
def runs(evaluate, start_provider):
    """By kind. Most are of one suite, so that each is compared with the one before."""

    def run(count, app, **options):
        return evaluate(questions(count), [good], app, name="bot", **options)

    def stopped(condition, **options):
        with pytest.raises(KeyboardInterrupt):
            run(300, dawdle, progress=interrupt_when(condition), **options)
        return Result.load()

    sides = [run(2, lambda question, answer=answer: answer) for answer in ("fine", "bad")]
    sure = [{"rule": "good/mean >= 0.9", "confidence": 0.95}]
    user = start_provider(simulated.user).model()
    simulator = ConversationSimulator(simulated.SCENARIOS, max_turns=2, user_model=user)
    watch(traced("first", "fine", session_id="s"), traced("second", None))
    found = {
        "watched": Result.load(),
        "crashed": run(2, crash),
        "stopped early": run(300, lambda question: "bad", gates=sure, stop_early=True),
        "interrupted": killed(),
        "stopped": stopped(lambda now: now.done > 0, concurrency=1),
        "simulated": evaluate(simulator, [simulated.turns], simulated.chat, name="bot"),
        "pairwise": Result.load(
            pairwise(*sides, judge_model=start_provider(lambda _: verdict("A")).model()).run_id
        ),
        "empty": stopped(lambda now: True),
    }
    # As a process leaves it that was killed before it had written a row.
    for file in found["empty"].journal.folder.glob("*.parquet"):
        if not file.name.startswith("runs"):
            file.unlink()
    found["empty"] = Result.load(found["empty"].run_id)
    assert all(found[status].run.status == status for status in ("interrupted", "stopped"))
    return found


@pytest.mark.slow
def test_every_page_opens_and_every_file_is_written(viewer, runs, subtests):
    links = Links()
    viewer.follow_redirects = True
    for kind, result in runs.items():
        run_id, of_a_row = result.run_id, 404 if kind == "empty" else 200
        for address, status in {
            links.runs(): 200,
            links.runs(suite=result.run.suite): 200,
            links.run(run_id): 200,
            links.row(run_id, 0): of_a_row,
            links.explanation(run_id, 0): of_a_row,
            links.comparison(run_id): 200,
            links.comparison(run_id, baseline=runs["crashed"].run_id): 200,
            links.review(run_id): 200,
            links.agreement(run_id): 200,
        }.items():
            with subtests.test(kind, address=address):
                page = viewer.get(address)
                assert page.status_code == status, page.text[-600:]
                if 'name="rater"' in page.text:
                    action = unescape(re.search(r'method="post" action="([^"]+)"', page.text)[1])
                    assert viewer.post(action, data={"rater": "ann"}).status_code == 200
        for ending in (".html", ".md"):
            with subtests.test(kind, ending=ending):
                assert run_id in Path(report(result, f"out{ending}")).read_text()
        for ending in (*OF_ROWS, *OF_TRACES):
            with subtests.test(kind, ending=ending):
                if kind == "empty":
                    with pytest.raises(SetupError, match=r"has no (rows|traces)"):
                        export(result, f"out{ending}")
                else:
                    assert export(result, f"out{ending}").rows
    assert export_ratings("ratings.csv").rows
