"""Stops the calls to a service that is down, so that a resume can make them later."""

import threading

from eval_pipeline.pacing.policies import BreakerRule
from eval_pipeline.records import ErrorCode, NotRun

_FAILURES_IN_A_ROW = 10


class TenInARow(BreakerRule):
    _failures = 0

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, why: str) -> str | None:
        self._failures += 1
        if self._failures < _FAILURES_IN_A_ROW:
            return None
        return f"{self._failures} failed in a row. The last: {why}"


class Breaker:
    def __init__(self, service: str) -> None:
        self.cause: NotRun | None = None
        self.opened = threading.Event()
        self.rule: BreakerRule = TenInARow(service)
        self._service = service

    def check(self) -> None:
        if self.cause:
            raise NotRun(self.cause.code, self.cause.message)

    def open(self, cause: NotRun) -> None:
        self.cause = self.cause or cause
        self.opened.set()

    def trip(self, why: str, code: ErrorCode = ErrorCode.BREAKER_OPEN) -> None:
        self.open(NotRun(code, f"Calls to {self._service} stopped: {why}"))

    def succeeded(self) -> None:
        self.rule.succeeded()

    def failed(self, why: str) -> None:
        if reason := self.rule.failed(why):
            self.trip(reason)
