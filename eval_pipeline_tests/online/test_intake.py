import gzip
import json
import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from eval_pipeline import load_traces
from eval_pipeline.online import intake, watching
from eval_pipeline_tests.datasets import exports
from eval_pipeline_tests.online.inboxes import Inbox, child, line, numbers, root
from eval_pipeline_tests.projects import files_holding


def test_every_format_gives_the_traces_that_loading_it_gives():
    inbox = Inbox()
    formats = (exports.otlp, exports.protobuf, exports.jaeger, exports.langfuse, exports.mlflow)
    for number, export in enumerate((*formats, exports.console, list), start=1):
        spans = [root(number), child(number, **exports.chat("Why?", "Because."))]
        exports.save(export(spans), f"inbox/{number}")
    (own,) = load_traces([root(8), child(8)])
    inbox.write("deep/own.jsonl.gz", gzip.compress(own.to_json().encode()))
    inbox.write("wide.jsonl", line(root(9)).encode("utf-16"))
    inbox.write("marked.jsonl", line(root(10)).encode("utf-8-sig"))
    expected = {trace.trace_id: trace for trace in load_traces("inbox")}

    assert {trace.trace_id: trace for trace in inbox.traces()} == expected
    assert numbers(expected.values()) == list(range(1, 11))
    assert inbox.backlog() == {}


@pytest.mark.parametrize("seed", range(4))
def test_each_trace_is_taken_once_whatever_is_done_to_the_files(seed):
    inbox, chance, taken = Inbox(batch_size=3), random.Random(seed), []
    live = inbox.folder / "live.jsonl"
    for number in range(1, 25):
        text = line(child(number)) + line(root(number))
        cut = chance.randrange(len(text))
        inbox.write(live.name, text[:cut])
        inbox.look()
        inbox.write(live.name, text[cut:])
        match chance.choice(["rotate", "copy", "truncate", "replace", "nothing"]):
            case "rotate":
                live.rename(f"{live}.{number}")
            case "copy":
                shutil.copy(live, inbox.folder / f"copy{number}.jsonl")
            case "truncate":
                inbox.look()
                inbox.write(live.name, "", "wb")
            case "replace":
                inbox.write(".next", live.read_bytes()).replace(live)
        taken += inbox.traces(after=chance.choice([1, 60]))
    taken += inbox.traces()

    assert numbers(taken) == list(range(1, 25))
    assert {len(trace.spans) for trace in taken} == {2}
    assert inbox.backlog() == {}


def test_a_file_written_over_in_place_is_read_from_its_start():
    inbox = Inbox()
    inbox.write("a.jsonl", line(root(1)))
    assert numbers(inbox.traces()) == [1]
    inbox.write("a.jsonl", line(root(2)), "wb")
    assert numbers(inbox.traces()) == [2]
    inbox.write("a.jsonl", line(root(3)) + line(root(4)).strip(), "wb")
    assert numbers(inbox.traces()) == [3, 4]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(exports.otlp([root(1)]), indent=2).encode()),
        ("a.jsonl", line(root(1)).encode()),
        ("a.pb", exports.protobuf([root(1)])),
        ("a.jsonl.gz", gzip.compress(line(root(1)).encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_half_written_file_is_read_once_it_is_whole(name, content):
    inbox = Inbox()
    inbox.write(name, content[:60])
    assert inbox.traces() == []
    (reason,) = inbox.set_aside()
    assert reason.startswith(name)

    inbox.write(name, content[60:])
    assert numbers(inbox.traces()) == [1]
    assert inbox.set_aside() == []


def test_spans_are_joined_until_their_trace_has_its_root_and_is_quiet():
    inbox = Inbox()
    inbox.write("a.jsonl", line(child(1)))
    assert inbox.traces(after=600) == []
    inbox.write("b.pb", exports.protobuf([root(1)]))
    assert inbox.traces(after=20) == []
    inbox.write("a.jsonl", line(child(1, 3)))
    assert inbox.traces(after=20) == []
    assert inbox.backlog() == {"waiting_traces": 1}
    (trace,) = inbox.traces(after=20)
    assert (len(trace.spans), trace.outputs, trace.tags) == (3, "a1", {})

    inbox.write("a.jsonl", line(child(1, 3)) + line(child(1, 4)))
    assert inbox.traces(after=3600) == []
    (reason,) = inbox.set_aside()
    assert reason.startswith("a.jsonl, line 4, trace ab")
    assert "came after its trace was closed" in reason


def test_a_trace_whose_root_never_comes_is_scored_as_it_is_and_tagged():
    inbox = Inbox()
    inbox.write("a.jsonl", line(child(1, **exports.chat("Why?", "Because."))))
    assert inbox.traces(after=890) == []
    (trace,) = inbox.traces(after=20)
    assert trace.tags == {"root": "missing"}


def test_a_session_waits_until_it_is_quiet_and_keeps_its_turns_in_one_batch():
    inbox = Inbox(batch_size=2, session_quiet="5m")
    inbox.write("a.jsonl", line(root(1, "s"), root(2, "s"), root(3)))
    assert numbers(inbox.traces(after=290)) == [3]
    inbox.write("a.jsonl", line(child(4, **{"session.id": "s"})))
    assert inbox.traces(after=400) == []
    inbox.write("a.jsonl", line(root(4)))
    assert inbox.traces(after=290) == []
    assert list(map(numbers, inbox.batches(after=20))) == [[1, 2, 4]]


def test_a_session_that_is_never_quiet_is_scored_after_a_day():
    inbox, taken = Inbox(session_quiet="5h"), []
    for number in range(1, 8):
        inbox.write("a.jsonl", line(root(number, "everyone")))
        taken.append(numbers(inbox.traces(after=4 * 3600 + 1)))
    assert taken == [[], [], [], [], [], [1, 2, 3, 4, 5, 6], []]


def test_what_is_bad_is_set_aside_with_its_reason_and_no_file_is_touched():
    inbox = Inbox()
    damaged = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]})
    text = f'{line(root(1))}oops\n{damaged}\n{{"inputs": "hi"}}\n'
    inbox.write("a.jsonl", text.encode() + b"\xff\n\n" + line(root(2)).encode())
    inbox.write("b.png", "?")
    inbox.write("c.json", "[" * 100_000)
    for name in ("README.md", ".hidden"):
        inbox.write(name, "?")
    before = {path: (path.read_bytes(), path.stat().st_ctime) for path in inbox.folder.iterdir()}

    assert numbers(inbox.traces()) == [1, 2]
    expected = [
        "a.jsonl, line 2: not JSON Lines",
        "a.jsonl, line 3: its trace is damaged",
        "a.jsonl, line 4: it holds no trace",
        "a.jsonl, line 5: it is not UTF-8",
        "b.png: this kind of file cannot be read",
        "c.json, line 1: it is nested more",
    ]
    assert [text for text in expected if any(text in r for r in inbox.set_aside())] == expected
    assert inbox.backlog() == {"set_aside": 6}
    assert before == {p: (p.read_bytes(), p.stat().st_ctime) for p in inbox.folder.iterdir()}


def test_a_missing_folder_is_told_until_it_is_there():
    inbox = Inbox()
    inbox.folder.rmdir()
    assert not inbox.look()
    assert "inbox cannot be read" in inbox.set_aside()[0]
    inbox.write("a.jsonl", line(root(1)))
    assert numbers(inbox.traces()) == [1]
    assert inbox.backlog() == {}


def test_a_look_stops_in_time_and_closes_no_trace_while_its_spans_may_be_unread():
    inbox = Inbox()
    inbox.write("collector.json", line(root(1)) + line(child(1)))

    assert not inbox.look(after=3600, seconds=0)
    assert inbox.backlog()["unread_bytes"] > 0
    assert inbox.look(seconds=0)
    assert [len(trace.spans) for trace in inbox.traces()] == [2]


def test_a_large_file_that_has_no_lines_is_left_to_the_run():
    inbox, noise = Inbox(), random.Random(0).randbytes(600_000).hex()
    inbox.write("a.jsonl.gz", gzip.compress(line(root(1, noise=noise)).encode(), 1))
    assert inbox.look(after=60)
    assert list(inbox.backlog()) == ["unread_bytes"]
    watching.catch_up(inbox.suite, lambda: inbox.now)
    assert inbox.backlog() == {"waiting_traces": 1}


def test_keys_reach_neither_the_ledger_nor_a_batch():
    inbox = Inbox()
    keys = ["key-for-tests-0123456789", "named-4711-0815", "cookie-4711-0815", "nested-4711-0815"]
    said = {
        "note": f"with {keys[0]} and {keys[1]}",
        "llm.api_key": keys[1],
        "http.request.header.cookie": keys[2],
        "input.value": json.dumps({"api_key": keys[3]}),
    }
    inbox.write("a.jsonl", line(root(1, **said, plain="kept-4711")))
    inbox.look()
    assert files_holding("kept-4711", inbox.store.path)
    assert not [key for key in keys if files_holding(key, inbox.store.path)]
    (trace,) = inbox.traces()
    assert not [key for key in keys if key in trace.to_json()]


def test_trimming_the_ledger_has_nothing_scored_again():
    inbox = Inbox()
    inbox.write("a.jsonl", line(root(1), root(2)))
    assert numbers(inbox.traces()) == [1, 2]
    earlier, later = (datetime.fromtimestamp(inbox.now + d, UTC) for d in (-1, 1))
    assert intake.trim_ledger(inbox.store, "bot", earlier) == 0
    assert intake.trim_ledger(inbox.store, "bot", later, dry_run=True) == 2
    assert intake.trim_ledger(inbox.store, "bot", later) == 2
    assert intake.trim_ledger(inbox.store, "bot", later) == 0
    assert (inbox.traces(), inbox.backlog()) == ([], {})

    shutil.copy("inbox/a.jsonl", Path("inbox/b.jsonl"))
    inbox.write("a.jsonl", line(exports.raw(1, "app", trace=3, at=(5000, 6000))))
    assert numbers(inbox.traces()) == [3]
    assert ["as old as traces that were pruned" in r for r in inbox.set_aside()] == [True, True]
