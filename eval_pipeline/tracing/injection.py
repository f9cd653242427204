"""Puts a row's faults into the calls of its traced tools."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeVar

from opentelemetry import context
from opentelemetry import trace as otel

from eval_pipeline.pacing import current_watch
from eval_pipeline.tracing.faults import Fault
from eval_pipeline.tracing.tools import INJECTED, INTERRUPT

T = TypeVar("T")

_INJECTION = context.create_key("eval-pipeline-injection")
_STEP_SECONDS = 0.05


class Interrupted(BaseException):
    """Like the end of a process, it is not for `except Exception` to handle."""


class Injection:
    """For one row. The count of a tool's calls goes on through a restart."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        self.met: list[Fault] = []
        self.delayed_seconds = 0.0
        """Delays that overlap count once."""
        self._faults, self._watch, self._lock = faults, current_watch(), threading.Lock()
        self._calls: Counter[str | None] = Counter()
        self._raised: list[BaseException] = []
        self._is_cut, self._delayed_until = False, 0.0

    def run(self, app: Callable[[], T]) -> T:
        """An app that was cut off is called again, whatever it made of that."""
        if not self._faults:
            return app()
        try:
            outputs = self._start(app, is_restart=False)
            if not self._is_cut:
                return outputs
        except (Interrupted, Exception, BaseExceptionGroup, asyncio.CancelledError):
            if not self._is_cut:
                raise
        return self._start(app, is_restart=True)

    def caused(self, error: BaseException) -> bool:
        """Is it an injected error, or the app's own word for one?"""
        chain, seen = [error], set()
        while chain:
            if id(link := chain.pop()) not in seen:
                seen.add(id(link))
                chain += filter(None, (link.__cause__, link.__context__))
                chain += link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        return any(id(raised) in seen for raised in self._raised)

    def strike(self, tool: str, span: otel.Span, is_restart: bool) -> Iterator[float]:
        """Yields the seconds that the caller is to sleep, then raises what the call is to raise."""
        with self._lock:
            is_dead = self._is_cut and not is_restart
            faults = [] if is_dead else self._due(tool)
        # Threads and tasks from before the cut go on, but no tool of theirs may run.
        if kinds := [INTERRUPT] if is_dead else [kind for f in faults for kind in f.kinds]:
            span.set_attribute(INJECTED, kinds)
        yield from self._delay(sum(fault.delay or 0 for fault in faults))
        if INTERRUPT in kinds:
            self._is_cut = True
            raise Interrupted(f"The app was cut off at `{tool}`.")
        if error := next((fault.exception() for fault in faults if fault.error), None):
            self._raised.append(error)
            raise error

    def _start(self, app: Callable[[], T], is_restart: bool) -> T:
        token = context.attach(context.set_value(_INJECTION, (self, is_restart)))
        try:
            return app()
        finally:
            context.detach(token)

    def _due(self, tool: str) -> list[Fault]:
        self._calls.update([tool, None])
        due = [
            fault
            for fault in self._faults
            if fault.tool in (tool, None) and not (fault.interrupt and self._is_cut)
            if fault.call == "all" or self._calls[fault.tool] in fault.call
        ]
        # A call ends in one way only. A fault that loses to another was not met.
        endings = sorted((f for f in due if f.error or f.interrupt), key=lambda f: not f.interrupt)
        due = [fault for fault in due if not any(fault is other for other in endings[1:])]
        self.met += due
        return due

    def _delay(self, seconds: float) -> Iterator[float]:
        """In steps, so that a call which is given up stops, and its time-out is put off in time."""
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            with self._watch.paused():
                yield min(end - now, _STEP_SECONDS)
            with self._lock:
                until = time.monotonic()
                self.delayed_seconds += until - max(now, self._delayed_until)
                self._delayed_until = until


def waits_before(tool: str, span: otel.Span) -> Generator[float, None, None]:
    """For a call that is about to begin. Without faults, it is empty."""
    match context.get_value(_INJECTION):
        case (Injection() as injection, bool(is_restart)):
            yield from injection.strike(tool, span, is_restart)
