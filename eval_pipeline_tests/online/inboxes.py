"""A watched folder, on a clock that the test moves."""

import json
import os
import time
from pathlib import Path

from eval_pipeline import Suite, load_traces
from eval_pipeline.online import intake, watching
from eval_pipeline.online.intake import batches
from eval_pipeline.online.intake.ledger import open_ledger
from eval_pipeline.store import Store
from eval_pipeline_tests.datasets.exports import otlp, raw


def root(trace, session=None, **attributes):
    said = {"input.value": f"q{trace}", "output.value": f"a{trace}"} | attributes
    return raw(1, "app", None, said | ({"session.id": session} if session else {}), trace=trace)


def child(trace, number=2, **attributes):
    return raw(number, "step", 1, attributes, trace=trace)


def line(*spans):
    return json.dumps(otlp(list(spans))) + "\n"


def numbers(traces):
    return sorted(int(trace.trace_id[8:], 16) for trace in traces)


class Inbox:
    def __init__(self, scorers=(), settings=None, **watch):
        self.folder, self.store, self.now = Path("inbox").absolute(), Store(), time.time() - 1e6
        self.folder.mkdir()
        watch = {"folder": "inbox"} | watch
        self.suite = Suite(name="bot", watch=watch, scorers=scorers, **settings or {})

    def write(self, name, content, mode="ab"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open(mode) as file:
            file.write(content if isinstance(content, bytes) else content.encode())
        os.utime(path, (self.now, self.now))
        return path

    def look(self, after=1, **limit):
        self.now += after
        return watching.look(self.suite, self.now, **limit)

    def batches(self, after=60):
        """The traces of each batch that is ready by then. They count as scored."""
        self.look(after)
        found = []
        with open_ledger(self.store, "bot") as ledger:
            while batch := batches.cut(ledger, self.suite.watch, self.now):
                found.append(load_traces(batch.file))
                batches.finish(ledger, batch)
        return found

    def traces(self, after=60):
        self.look(0)
        return [trace for batch in self.batches(after) for trace in batch]

    def score(self, after=60):
        self.look(after)
        return list(watching.score_ready(self.suite, self.suite.changed, clock=lambda: self.now))

    def backlog(self):
        return {name: count for name, count in intake.backlog(self.store, "bot").items() if count}

    def set_aside(self):
        return sorted(intake.set_aside(self.store, "bot", 100))
