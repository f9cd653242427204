"""Suites on disk, and the command that runs them, for the tests of Dagster and the command line."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from eval_pipeline.store import Store
from eval_pipeline_tests.cases import questions
from eval_pipeline_tests.fake_provider import WRONG

CHECKOUT = Path(__file__).parents[1]
COMMAND = (sys.executable, "-m", "eval_pipeline")

_APP = """\
from pathlib import Path

def answer(question):
    with Path(__file__).with_name("app.log").open("a") as log:
        print(question, file=log)
    number = int(question[1:-1])
    return {wrong_answer!r} if number in {wrong!r} else f"a{{number}}."
"""
_CHECKS = """\
from pathlib import Path

def exact(outputs, expectations):
    with Path(__file__).with_name("scorer.log").open("a") as log:
        print(outputs, file=log)
    return outputs == expectations["expected_response"]

def broken(outputs):
    raise RuntimeError("the scorer broke")
"""

FAILING = {"wrong": [0, 1]}
INCONCLUSIVE = {"scorers": ["checks.py:broken"], "gates": ["broken/mean >= 0.75"]}


class Project:
    """A suite whose app and scorer log their calls. `wrong` lists the rows that the app misses."""

    def __init__(self, name="bot", rows=4, wrong=(), **settings):
        self.folder = Path(name).absolute()
        self.folder.mkdir()
        self.path = self.folder / "suite.yaml"
        self.store = self.folder / ".evals"
        self.write("app.py", _APP.format(wrong=list(wrong), wrong_answer=WRONG))
        self.write("checks.py", _CHECKS)
        cases = (json.dumps(row | {"id": f"row-{n}"}) for n, row in enumerate(questions(rows)))
        self.write("cases.jsonl", "\n".join(cases))
        self._settings = {
            "data": "cases.jsonl",
            "predict": "app.py:answer",
            "scorers": ["checks.py:exact"],
            "gates": ["exact/mean >= 0.75"],
        }
        self.change(**settings)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def change(self, **settings):
        self._settings |= settings
        self.write("suite.yaml", json.dumps(self._settings))

    def calls(self, of):
        log = self.folder / f"{of}.log"
        return len(log.read_text().splitlines()) if log.exists() else 0

    def runs(self):
        """Oldest first."""
        return [run for run, _ in Store(self.store).runs()][::-1]

    def dagster_runs(self):
        with dg.DagsterInstance.from_config(str(self.store / "dagster")) as instance:
            return instance.get_runs(ascending=True)


def judged_by(provider, **model):
    return {
        "judge_model": provider.model(**model),
        "scorers": ["Correctness"],
        "gates": ["correctness/mean >= 0.75"],
    }


def copy_of_example():
    leftovers = shutil.ignore_patterns(".evals", "__pycache__")
    return shutil.copytree(CHECKOUT / "data/support_bot", Path("example"), ignore=leftovers)


def command(*arguments, **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=180,
    )


@contextmanager
def started(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120, every=0.01):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(every)


def files_holding(text, folder):
    """Parquet and DuckDB compress their text, so their tables must be searched as well."""
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]
