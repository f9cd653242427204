"""What has been read of a watched folder, and what became of each trace."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

from eval_pipeline.records import Secrets, StoreError
from eval_pipeline.records.secrets import mask_credentials
from eval_pipeline.records.values import to_text
from eval_pipeline.store import Store

# Times are seconds since 1970. No write-ahead log: that cannot be shared between machines.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, time REAL);
CREATE TABLE IF NOT EXISTS files (
    identity TEXT PRIMARY KEY, stamp TEXT, size INT, heard REAL, is_due INT,
    position INT DEFAULT 0, line INT DEFAULT 1, fingerprint BLOB, attempts INT DEFAULT 0);
CREATE TABLE IF NOT EXISTS waiting (
    trace_id TEXT PRIMARY KEY, session TEXT, heard REAL, has_root INT, size INT, origin TEXT);
CREATE INDEX IF NOT EXISTS waiting_by_time ON waiting (heard);
CREATE INDEX IF NOT EXISTS waiting_by_session ON waiting (session, heard);
CREATE TABLE IF NOT EXISTS parts (
    trace_id TEXT, digest BLOB, is_whole INT, json BLOB, UNIQUE (trace_id, digest));
CREATE TABLE IF NOT EXISTS taken (
    trace_id TEXT PRIMARY KEY, spans BLOB, ended REAL, time REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS batches (
    run_id TEXT PRIMARY KEY, traces INT, attempts INT DEFAULT 0, due REAL, reason TEXT);
CREATE TABLE IF NOT EXISTS set_aside (reason TEXT PRIMARY KEY, time REAL, until_changed TEXT);
CREATE INDEX IF NOT EXISTS set_aside_by_file ON set_aside (until_changed);
CREATE INDEX IF NOT EXISTS set_aside_by_time ON set_aside (time);
PRAGMA user_version = 1;
COMMIT;
"""
_LONGEST_REASON = 1000
_SECONDS_FOR_A_LOCK = 30
_SECONDS_IN_A_TRANSACTION = 1


class Ledger:
    """A trace is first `waiting`, in `parts`. Once it is in a batch, only its id is `taken`."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection, self.folder = connection, folder
        self.secrets = Secrets(os.environ)
        self._begun = 0.0

    def run(self, sql: str, *values: Any, **named: Any) -> sqlite3.Cursor:
        return self._connection.execute(sql, named or values)

    def one(self, sql: str, *values: Any) -> Any:
        row = self.run(sql, *values).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._begin()
            yield

    def commit_so_far(self) -> None:
        """Within a long transaction that is safe to repeat, so that others get their turn."""
        self.run("COMMIT")
        self._begin()

    def commit_if_long(self) -> None:
        """A commit waits for the disk, so one for each of many small files would set the pace."""
        if monotonic() - self._begun > _SECONDS_IN_A_TRANSACTION:
            self.commit_so_far()

    def _begin(self) -> None:
        self.run("BEGIN IMMEDIATE")
        self._begun = monotonic()

    def mark(self, name: str) -> float:
        return self.one("SELECT time FROM marks WHERE name = ?", name) or 0.0

    def set_mark(self, name: str, time: float) -> None:
        self.run("REPLACE INTO marks VALUES (?, ?)", name, time)

    def set_aside(self, reason: str, time: float, until_changed: str | None = None) -> None:
        """It shows from `time` on. What a further write to a file may mend names that file."""
        row = (self.masked(reason), time, until_changed)
        self.run("INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?)", *row)

    def masked(self, reason: str) -> str:
        return self.secrets.redact_text(mask_credentials(to_text(reason)))[:_LONGEST_REASON]


def has_ledger(store: Store, suite: str) -> bool:
    return _path(store, suite).exists()


@contextmanager
def open_ledger(store: Store, suite: str) -> Iterator[Ledger]:
    path = _path(store, suite)
    if not path.exists():
        store.create()
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, _SECONDS_FOR_A_LOCK, isolation_level=None)) as opened:
            ledger = Ledger(opened, path.parent)
            if not ledger.one("PRAGMA user_version"):
                opened.executescript(_SCHEMA)
            yield ledger
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path} cannot be used: {error}.") from error


def _path(store: Store, suite: str) -> Path:
    return store.online(suite) / "intake" / "ledger.sqlite"
