"""Reads what is new in a watched folder into the ledger.

A sweep notes the files that have changed, and reads them, over as many looks as that takes. Quiet
is reckoned up to the start of the last whole sweep: until then, a missing span may just be unread.
"""

import math
import os
import time
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from eval_pipeline.datasets.bad_rows import BadRow
from eval_pipeline.datasets.folders import is_companion
from eval_pipeline.datasets.text import unreadable
from eval_pipeline.engine.unattended.watch import Watch
from eval_pipeline.online.intake import files
from eval_pipeline.online.intake.files import File
from eval_pipeline.online.intake.ledger import Ledger
from eval_pipeline.online.intake.parts import Arrivals
from eval_pipeline.records import SetupError

_ATTEMPTS = 3
_FAULTS_IN_A_FILE = 100
_FOLDERS = "folders"
_NOTE = """
INSERT INTO files (identity, stamp, size, heard, is_due) VALUES (:id, :stamp, :size, :heard, 1)
ON CONFLICT (identity) DO UPDATE SET stamp = :stamp, size = :size, heard = :heard, is_due = 1,
    attempts = 0, position = CASE WHEN :was_written AND :size <= size THEN 0 ELSE position END
"""


class Swept(StrEnum):
    ALL = "all"
    SOME = "some"
    """The time ran out, or another process is at it."""
    UP_TO_A_LARGE_FILE = "up to a large file"
    """It cannot be read in parts, so it waits for a look that has no time limit."""


def sweep(ledger: Ledger, watch: Watch, base: Path, now: float, seconds: float = math.inf) -> Swept:
    """One look at the folder. It reads something, however few the `seconds`."""
    try:
        lock = FileLock(ledger.folder / "reading.lock").acquire(-1 if seconds == math.inf else 0)
    except Timeout:
        return Swept.SOME
    with lock:
        return _Look(ledger, watch, now, seconds).at(watch.folder_under(base))


class _Look:
    def __init__(self, ledger: Ledger, watch: Watch, now: float, seconds: float) -> None:
        self._ledger, self._now, self._quiet = ledger, now, watch.quiet.total_seconds()
        self._deadline = time.monotonic() + seconds

    def at(self, folder: Path) -> Swept:
        ledger, faults = self._ledger, list[SetupError]()
        listed = files.files_under(folder, lambda *fault: faults.append(unreadable(*fault)))
        found = {file.identity: file for file in listed}
        with ledger.transaction():
            self._note_faults_in_listing(faults)
            self._note_changes(found)
            return self._read_due(found)

    def _read_due(self, found: dict[str, File]) -> Swept:
        ledger = self._ledger
        due = "SELECT identity, size, heard FROM files WHERE is_due ORDER BY heard"
        for number, (identity, size, heard) in enumerate(ledger.run(due).fetchall()):
            if number and self._is_late():
                return Swept.SOME
            if (read := self._read(found[identity], size, heard)) is not Swept.ALL:
                return read
            ledger.commit_if_long()
        ledger.set_mark("read_until", ledger.mark("sweep_began"))
        return Swept.ALL

    def _note_faults_in_listing(self, faults: list[SetupError]) -> None:
        """One that lasts keeps its time, so that it is told once."""
        ledger, known = self._ledger, "SELECT reason, time FROM set_aside WHERE until_changed = ?"
        since = dict(ledger.run(known, _FOLDERS))
        self._forget_faults(_FOLDERS)
        for reason in (ledger.masked(str(fault)) for fault in faults):
            ledger.set_aside(reason, since.get(reason, self._now), _FOLDERS)

    def _note_changes(self, found: dict[str, File]) -> None:
        ledger = self._ledger
        stamps = dict(ledger.run("SELECT identity, stamp FROM files"))
        for gone in stamps.keys() - found.keys():
            ledger.run("DELETE FROM files WHERE identity = ?", gone)
            self._forget_faults(gone)
        if ledger.one("SELECT 1 FROM files WHERE is_due"):
            return
        last = ledger.mark("sweep_began")
        for identity, file in found.items():
            if (stamp := stamps.get(identity, "")) != file.stamp:
                # A copy may bear its original's time, and another machine's clock may be off.
                heard = min(max(file.status.st_mtime, last), self._now)
                was_written = stamp.partition(" ")[0] != file.stamp.partition(" ")[0]
                facts = {"stamp": file.stamp, "size": file.status.st_size, "heard": heard}
                ledger.run(_NOTE, id=identity, was_written=was_written, **facts)
                self._forget_faults(identity)
        ledger.set_mark("sweep_began", self._now)

    def _read(self, file: File, size: int, heard: float) -> Swept:
        ledger, arrivals = self._ledger, Arrivals(self._ledger, heard, self._now)
        try:
            with file.path.open("rb") as content:
                if os.fstat(content.fileno()).st_ino != file.status.st_ino:
                    return Swept.SOME  # It was rotated just now. The next look finds it.
                if files.has_lines(file, content):
                    if not self._read_lines(file, content, size, arrivals):
                        return Swept.SOME
                elif file.is_large and self._deadline < math.inf:
                    return Swept.UP_TO_A_LARGE_FILE
                elif size and not is_companion(file.path):
                    self._read_whole(file, arrivals)
        except FileNotFoundError:
            return Swept.SOME
        except OSError as error:
            ledger.set_aside(str(unreadable(file.path, error)), self._now, file.identity)
            ledger.run("UPDATE files SET stamp = '' WHERE identity = ?", file.identity)
        ledger.run("UPDATE files SET is_due = 0 WHERE identity = ?", file.identity)
        return Swept.ALL

    def _read_lines(self, file: File, content: BinaryIO, size: int, arrivals: Arrivals) -> bool:
        """False if the time ran out."""
        ledger, is_done = self._ledger, True
        place = "SELECT position, line, fingerprint FROM files WHERE identity = ?"
        position, number, fingerprint = ledger.run(place, file.identity).fetchone()
        if fingerprint != files.fingerprint(content, position):
            position, number = 0, 1
        for line in files.lines(content, position, size):
            origin = f"{file.name}, line {number}"
            if not line.is_ended and isinstance(line.row, BadRow):
                self._set_aside_unless_mended(f"{origin}: {line.row.cause}", file)
                break
            if line.row is not None and (fault := _fault_in(origin, line.row, arrivals)):
                ledger.set_aside(fault, self._now)
            position, number = line.end, number + line.is_ended
            if position < size and self._is_late():
                is_done = False
                break
        move = "UPDATE files SET position = ?, line = ?, fingerprint = ? WHERE identity = ?"
        ledger.run(move, position, number, files.fingerprint(content, position), file.identity)
        return is_done

    def _read_whole(self, file: File, arrivals: Arrivals) -> None:
        if file.is_large and not self._may_try(file):
            reason = "each attempt to read it ended the process. Split it, or save it as JSONL."
            self._ledger.set_aside(f"{file.name}: {reason}", self._now, file.identity)
            return
        faults = filter(None, (_fault_in(at, row, arrivals) for at, row in files.rows(file)))
        try:
            for fault in islice(faults, _FAULTS_IN_A_FILE):
                self._set_aside_unless_mended(fault, file)
            if more := sum(1 for _ in faults):
                self._set_aside_unless_mended(f"{file.name}: and {more:,} more rows.", file)
        except SetupError as error:
            self._set_aside_unless_mended(str(error), file)

    def _may_try(self, file: File) -> bool:
        """The attempt is counted on disk first, as reading may use up the memory."""
        ledger, identity = self._ledger, file.identity
        ledger.run("UPDATE files SET attempts = attempts + 1 WHERE identity = ?", identity)
        ledger.commit_so_far()
        attempts: int = ledger.one("SELECT attempts FROM files WHERE identity = ?", identity)
        return attempts <= _ATTEMPTS

    def _set_aside_unless_mended(self, reason: str, file: File) -> None:
        """Its writer may only be half way."""
        shown_from = min(file.status.st_mtime, self._now) + self._quiet
        self._ledger.set_aside(reason, max(shown_from, self._now), file.identity)

    def _forget_faults(self, place: str) -> None:
        self._ledger.run("DELETE FROM set_aside WHERE until_changed = ?", place)

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline


def _fault_in(origin: str, row: Any, arrivals: Arrivals) -> str | None:
    try:
        arrivals.take(origin, row)
    except SetupError as error:
        return f"{origin}: {error}"
    return None
