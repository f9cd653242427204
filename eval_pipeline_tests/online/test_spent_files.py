import os
from contextlib import closing
from pathlib import Path

import orjson

from eval_pipeline import Suite, prune
from eval_pipeline.online import receiver, watching
from eval_pipeline.online.intake import batches
from eval_pipeline.online.intake.ledger import open_ledger
from eval_pipeline_tests.online.inboxes import Inbox, line, root


def received(inbox, *spans, rest=b""):
    """A file of the receiver's, last written at the inbox's time."""
    earlier = set(inbox.folder.glob("otlp-*"))
    with closing(receiver.inbox.Inbox(inbox.folder, receiver.Limits())) as writer:
        writer.append(orjson.dumps(orjson.loads(line(*spans))) + b"\n" + rest)
    (path,) = set(inbox.folder.glob("otlp-*")) - earlier
    os.utime(path, (inbox.now, inbox.now))
    return path


def removed(*suites, age="1d", confirm=True):
    return prune(age, suites=suites, confirm=confirm).others["files of the receiver"]


def test_only_the_receivers_old_and_scored_files_are_pruned():
    inbox = Inbox()
    scored, live = received(inbox, root(1)), received(inbox, root(2))
    os.utime(live)
    waiting, faulty = received(inbox, root(3, "chat")), received(inbox, root(4), rest=b"{\n")
    own = [inbox.write("otlp-0-mine.jsonl", line(root(5))), inbox.write(f"a/{scored.name}", "")]
    assert len(inbox.traces()) == 4
    batched = received(inbox, root(6))
    inbox.look()
    inbox.look(60)
    with open_ledger(inbox.store, "bot") as ledger:
        assert batches.cut(ledger, inbox.suite.watch, inbox.now).traces == 1
    unread = received(inbox, root(7))

    assert removed(inbox.suite, age="30d") == 0
    assert (removed(inbox.suite, confirm=False), scored.exists()) == (1, True)
    assert (removed(inbox.suite, age="0s"), scored.exists()) == (1, False)
    assert all(map(Path.exists, [live, waiting, faulty, batched, unread, *own]))


def test_a_file_stays_until_every_suite_that_watches_it_is_done():
    inbox, other = Inbox(), Suite(name="other", watch="inbox")
    received(inbox, root(1))
    inbox.traces()

    assert removed(inbox.suite, other) == 0
    watching.look(other, inbox.now)
    assert removed(inbox.suite) == 0
    watching.look(other, inbox.now + 60)
    with open_ledger(inbox.store, "other") as ledger:
        batches.finish(ledger, batches.cut(ledger, other.watch, inbox.now))
    assert removed(inbox.suite, other) == 1
