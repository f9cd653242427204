"""Streams a run's items through the predict pool and the score pool, which work side by side."""

import contextvars
import gc
import math
import threading
import time
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue

from eval_pipeline.engine.lanes import Finished
from eval_pipeline.engine.predicting import Predicting
from eval_pipeline.engine.progress import OnProgress, Progress
from eval_pipeline.engine.scoring import Scoring, Task, plan_scoring
from eval_pipeline.engine.simulating import Simulating
from eval_pipeline.engine.work import Work
from eval_pipeline.records import ErrorCode, Item, NotRun, StoreError
from eval_pipeline.scorers import Composite
from eval_pipeline.simulation import is_rest
from eval_pipeline.store import Group, read_sized_groups

_MIN_WINDOW = 256
_WINDOW_BYTES = 64 * 2**20
_TICK_SECONDS = 0.02
_PROGRESS_SECONDS = 0.1
_GRACE_SECONDS = 10.0
"""How long a cancel waits for the calls in flight, which are already paid for."""


@dataclass(slots=True)
class _Open:
    """A lone item or a session, from its admission to its last score."""

    group: Group
    size: int
    """The rows that it had when it was admitted."""
    bytes: int
    unsettled: int = 1
    untraced: NotRun | None = None


class Pipeline:
    def __init__(self, work: Work) -> None:
        self.interruption: BaseException | None = None
        """What cancelled the run. The caller raises it again, once the run is stored."""
        self._work = work
        self._finished: Finished = SimpleQueue()
        self._predicting = Predicting(work, work.app, self._finished) if work.app else None
        simulator = work.suite.simulate if work.app else None
        self._simulating = simulator and Simulating(work, simulator, self._finished)
        self._scorings = plan_scoring(work, self._finished)
        self._composites = [s for s in self._scorings if isinstance(s.scorer, Composite)]
        plain = [s for s in self._scorings if s not in self._composites]
        self._of_rows = [s for s in plain if not s.scorer.scores_sessions]
        self._of_sessions = [s for s in plain if s.scorer.scores_sessions]
        stages = (self._simulating, self._predicting, *self._scorings)
        self._lanes = list(dict.fromkeys(stage.lane for stage in stages if stage and stage.lane))
        self._in_flight = self._bytes_in_flight = self._bytes_unswept = self._done = 0
        self._cancelled = NotRun(ErrorCode.CANCELLED, "The run was cancelled.")
        self._grace_ends = math.inf
        self._untraced: dict[ErrorCode, str] = {}
        self._crash: BaseException | None = None

    @property
    def not_run(self) -> dict[ErrorCode, str]:
        """Why some work was not run: one message for each kind of cause."""
        return self._untraced | {c: m for s in self._scorings for c, m in s.not_run.items()}

    def run(self, on_progress: OnProgress) -> None:
        """An interrupt lands in the calling thread, so the work is done in another."""
        began, ended = time.monotonic(), threading.Event()
        coordinate = partial(contextvars.copy_context().run, self._coordinate, ended)
        threading.Thread(target=coordinate, name="eval-pipeline", daemon=True).start()
        while not ended.is_set():
            try:
                ended.wait(_PROGRESS_SECONDS)
                if not self.interruption or _is_interrupt(self.interruption):
                    on_progress(self._progress(time.monotonic() - began))
            except BaseException as interruption:
                self._cancel(interruption)
        self._work.run.seconds += time.monotonic() - began
        self._work.run.scorer_seconds += sum(scoring.seconds for scoring in self._scorings)
        if self._crash:
            raise self._crash

    def _cancel(self, interruption: BaseException) -> None:
        """A second interrupt gives up on the calls in flight too."""
        self._grace_ends = time.monotonic() + (0 if self.interruption else _GRACE_SECONDS)
        self.interruption = self.interruption or interruption
        self._halt()

    def _halt(self) -> None:
        self._work.clients.halt(self._cancelled)
        for lane in self._lanes:
            lane.limiter.halt(self._cancelled)

    def _progress(self, seconds: float) -> Progress:
        run, cancelling = self._work.run, self.interruption is not None
        usage = replace(run.usage)
        return Progress(
            run.run_id, run.item_count, run.trace_count, self._done, usage, seconds, cancelling
        )

    def _coordinate(self, ended: threading.Event) -> None:
        try:
            self._stream()
        except BaseException as crash:
            self._crash = crash
            self._halt()
        finally:
            for lane in self._lanes:
                lane.close()
            ended.set()

    def _stream(self) -> None:
        spans = any(scoring.needs_spans for scoring in self._scorings)
        groups = read_sized_groups(
            self._work.writer.journal, spans=spans, feedback=bool(self._composites)
        )
        next_tick, exhausted = 0.0, False
        while not exhausted or self._in_flight:
            window = self._window()
            while (
                self._in_flight < window and self._bytes_in_flight < _WINDOW_BYTES and not exhausted
            ):
                if sized := next(groups, None):
                    self._admit(*sized)
                exhausted = sized is None
            if (now := time.monotonic()) >= next_tick:
                next_tick = now + _TICK_SECONDS
                self._tick(now)
            for lane in self._lanes:
                lane.staff()
            if self._in_flight:
                self._collect()
        if self._simulating:
            self._simulating.drop_ended()

    def _window(self) -> int:
        """Enough items to keep every lane busy. It bounds memory, and holds a fast app back."""
        threads = sum(lane.limiter.threads_wanted() for lane in self._lanes)
        batches = (scoring.scorer.batch_size or 0 for scoring in self._scorings)
        return max(_MIN_WINDOW, 2 * threads, 2 * max(batches, default=0))

    def _collect(self) -> None:
        try:
            finished = [self._finished.get(timeout=_TICK_SECONDS)]
        except Empty:
            return
        finished += [self._finished.get() for _ in range(self._finished.qsize())]
        for lane, job in finished:
            if isinstance(job.error, StoreError):
                raise job.error
            if isinstance(job.error, KeyboardInterrupt):
                if not self.interruption:
                    self._cancel(job.error)
                job.error = self._cancelled
            lane.collect(job)

    def _tick(self, now: float) -> None:
        out_of_grace = now > self._grace_ends
        for lane in self._lanes:
            lane.abandon_overdue(
                math.inf if out_of_grace else now, self._cancelled if out_of_grace else None
            )
        for scoring in self._scorings:
            scoring.start_batch(now)
        if self._predicting and (cause := self._work.clients.stopped_by()):
            self._predicting.lane.limiter.halt(cause)  # Its answers could not be judged.

    def _admit(self, group: Group, bytes_: int) -> None:
        for item, _ in group if self._work.originals else ():
            if original := self._work.originals.get(item.position):
                _restore(item, original)
        self._in_flight += len(group)
        self._bytes_in_flight += bytes_
        self._bytes_unswept += bytes_
        if self._bytes_unswept > _WINDOW_BYTES // 2:
            self._bytes_unswept = 0
            gc.collect()  # Sent requests linger in cycles, and Python counts objects, not bytes.
        fault = group[0][0].set_aside
        bad_row = NotRun(ErrorCode.BAD_ROW, f"Set aside: {fault}") if fault else None
        self._advance(_Open(group, len(group), bytes_), 0, bad_row)

    def _advance(self, open_: _Open, start: int, untraced: NotRun | None = None) -> None:
        """Score the turns from `start` on, up to one that must first be predicted."""
        group, settle = open_.group, partial(self._settle, open_)
        if untraced:
            open_.untraced = untraced
            self._untraced.setdefault(untraced.code, untraced.message)
        for index in range(start, len(group)):
            item, said = group[index]
            if self._simulating and is_rest(item) and not open_.untraced:
                self._simulating.submit(group, partial(self._advance, open_, index))
                return
            if item.trace_id is None and self._predicting and not open_.untraced:
                earlier = [turn for turn, _ in group[:index]]
                self._predicting.submit(item, earlier, partial(self._advance, open_, index))
                return
            task = Task((item,), said, settle)
            for scoring in self._of_rows:
                if scoring.scorer.name not in said:
                    open_.unsettled += 1
                    scoring.submit(task, open_.untraced)
        for scoring in self._of_sessions:
            if scoring.scorer.name not in group[0][1]:
                open_.unsettled += 1
                scoring.submit(
                    Task([turn for turn, _ in group], group[0][1], settle), open_.untraced
                )
        settle()

    def _settle(self, open_: _Open) -> None:
        open_.unsettled -= 1
        if not open_.unsettled:
            for scoring in self._composites:
                self._combine(scoring, open_)
            self._in_flight -= open_.size
            self._bytes_in_flight -= open_.bytes
            self._done += len(open_.group)

    def _combine(self, scoring: Scoring, open_: _Open) -> None:
        """It is arithmetic on what the members said, so it needs no worker."""
        turns = [turn for turn, _ in open_.group]
        for item, said in open_.group[:1] if scoring.scorer.scores_sessions else open_.group:
            if scoring.scorer.name not in said:
                items = turns if scoring.scorer.scores_sessions else (item,)
                scoring.submit(Task(items, said, lambda: None), open_.untraced)


def _restore(item: Item, original: Item) -> None:
    item.inputs, item.expectations = original.inputs, original.expectations
    item.context = original.context
    if original.trace:
        item.outputs, item.is_exact = original.outputs, True
        item.trace = replace(original.trace, trace_id=item.trace_id or "")


def _is_interrupt(error: BaseException) -> bool:
    """As opposed to an error in the progress callback, which is then not called again."""
    return not isinstance(error, Exception)
