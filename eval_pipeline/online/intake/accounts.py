"""What the ledger tells of work that is not done, and how it is kept small."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from eval_pipeline.online.intake.ledger import has_ledger, open_ledger
from eval_pipeline.store import Store

_COUNTS = {
    "unread_bytes": "SELECT total(max(size - position, 0)) FROM files WHERE is_due",
    "waiting_traces": "SELECT count(*) FROM waiting",
    "batched_traces": "SELECT total(traces) FROM batches",
    "failing_batches": "SELECT count(*) FROM batches WHERE reason IS NOT NULL",
    "set_aside": "SELECT count(*) FROM set_aside WHERE time <= :now",
}
# A trace with no time of its own could not be told from a new one, so its id stays.
_OLD_TRACES = "FROM taken WHERE time < :before AND ended < :before AND ended > 0"
_OLD_REASONS = "FROM set_aside WHERE time < :before AND until_changed IS NULL"


class FailingBatch(NamedTuple):
    run_id: str
    traces: int
    attempts: int
    next_attempt: datetime
    reason: str


def backlog(store: Store, suite_name: str) -> Mapping[str, int]:
    """As of the last look at the folder. It writes nothing for a suite that was never watched."""
    if not has_ledger(store, suite_name):
        return dict.fromkeys(_COUNTS, 0)
    with open_ledger(store, suite_name) as ledger:
        counts = {n: ledger.run(sql, now=time.time()).fetchone() for n, sql in _COUNTS.items()}
    return {name: int(count) for name, (count,) in counts.items()}


def read_until(store: Store, suite_name: str) -> datetime | None:
    """All that was in the folder at this time has been read."""
    if not has_ledger(store, suite_name):
        return None
    with open_ledger(store, suite_name) as ledger:
        return datetime.fromtimestamp(mark, UTC) if (mark := ledger.mark("read_until")) else None


def set_aside(store: Store, suite_name: str, limit: int, since: float = 0) -> list[str]:
    """The latest reasons, each of which names its file and line."""
    if not has_ledger(store, suite_name):
        return []
    latest = "SELECT reason FROM set_aside WHERE time > ? AND time <= ? ORDER BY time DESC LIMIT ?"
    with open_ledger(store, suite_name) as ledger:
        return [reason for (reason,) in ledger.run(latest, since, time.time(), limit)]


def failing_batches(store: Store, suite_name: str) -> list[FailingBatch]:
    if not has_ledger(store, suite_name):
        return []
    with open_ledger(store, suite_name) as ledger:
        rows = ledger.run("SELECT * FROM batches WHERE reason IS NOT NULL ORDER BY run_id")
        return [
            FailingBatch(run_id, traces, attempts, datetime.fromtimestamp(due, UTC), reason)
            for run_id, traces, attempts, due, reason in rows
        ]


def unfinished_run_ids(store: Store, suite_name: str) -> set[str]:
    """The runs that will be resumed. Removing one would have its traces scored again."""
    if not has_ledger(store, suite_name):
        return set()
    with open_ledger(store, suite_name) as ledger:
        return {run_id for (run_id,) in ledger.run("SELECT run_id FROM batches")}


def trim_ledger(store: Store, suite_name: str, before: datetime, *, dry_run: bool = False) -> int:
    """Forgets the traces that both ended and were scored before then, and says how many.

    From then on, a trace that is no newer than the newest of those is set aside.
    """
    if not has_ledger(store, suite_name):
        return 0
    cutoff = before.timestamp()
    with open_ledger(store, suite_name) as ledger, ledger.transaction():
        old = ledger.run(f"SELECT count(*), max(ended) {_OLD_TRACES}", before=cutoff)
        count, newest = old.fetchone()
        if not dry_run:
            ledger.set_mark("forgotten", max(newest or 0, ledger.mark("forgotten")))
            ledger.run(f"DELETE {_OLD_TRACES}", before=cutoff)
            ledger.run(f"DELETE {_OLD_REASONS}", before=cutoff)
    return int(count)
