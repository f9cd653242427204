"""Runs other packages' policies, so that a fault in one stops the calls and is told."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from eval_pipeline.pacing.breaker import Breaker
from eval_pipeline.pacing.bucket import TokenBucket
from eval_pipeline.pacing.policies import BreakerRule, RateLimit
from eval_pipeline.pacing.rate import Rate
from eval_pipeline.records import ErrorCode, NotRun


class Supplied(NamedTuple):
    title: str
    """As in: the breaker `patient`."""
    make: Callable[[str], Any]


@dataclass
class Pacing:
    """The policies of one run. None stands for ours."""

    rate_limit: Supplied | None = None
    breaker: Supplied | None = None
    fault: str | None = None
    """The first of any of them. The run then does not pass."""

    def for_service(self, service: str) -> tuple["Rate | _SuppliedRate", Breaker]:
        breaker = Breaker(service)

        def stop(why: str) -> None:
            self.fault = self.fault or f"{why} Mend it or change `policies`, then resume the run."
            breaker.open(NotRun(ErrorCode.POLICY_ERROR, self.fault))

        if self.breaker:
            breaker.rule = _SuppliedRule(_Guard(self.breaker, service, stop))
        if self.rate_limit:
            return _SuppliedRate(_Guard(self.rate_limit, service, stop)), breaker
        return Rate(), breaker


class _Guard:
    def __init__(self, supplied: Supplied, service: str, stop: Callable[[str], None]) -> None:
        self._subject, self._stop = f"The {supplied.title}, for {service},", stop
        self._policy = self._try("its constructor", lambda: supplied.make(service))

    def call(self, method: str, *arguments: Any) -> Any:
        if self._policy is None:
            return None
        return self._try(f"`{method}`", lambda: getattr(self._policy, method)(*arguments))

    def reject(self, what: str) -> None:
        self._policy = None
        self._stop(f"{self._subject} {what}.")

    def _try(self, place: str, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except (Exception, SystemExit) as error:
            self.reject(f"raised in {place}: {type(error).__name__}: {error}".rstrip(".: "))
            return None


class _SuppliedRate(RateLimit):
    """A stated `rps` and a provider's Retry-After hold, whatever the policy says."""

    refusals = 0

    def __init__(self, guard: _Guard) -> None:
        self._guard, self._stated, self._paused_until = guard, TokenBucket(), -math.inf

    def cap(self, ceiling: float) -> None:
        self._stated.rate = min(self._stated.rate, ceiling)

    def delay(self, now: float) -> float:
        delay = self._guard.call("delay", now)
        if not isinstance(delay, Real) or isinstance(delay, bool) or not math.isfinite(delay):
            self._guard.reject(f"returned {delay!r:.40} from `delay`, not a number of seconds")
            return math.inf
        return max(float(delay), self._stated.delay(now), self._paused_until - now)

    def sent(self, now: float) -> None:
        self._stated.take(1, now)
        self._guard.call("sent", now)

    def succeeded(self, sent_at: float) -> None:
        self._guard.call("succeeded", sent_at)

    def throttled(self, sent_at: float, now: float, retry_after: float | None) -> None:
        self._paused_until = max(self._paused_until, now + (retry_after or 0))
        self._guard.call("throttled", sent_at, now, retry_after)

    def published(self, per_second: float) -> None:
        self._guard.call("published", per_second)


class _SuppliedRule(BreakerRule):
    def __init__(self, guard: _Guard) -> None:
        self._guard = guard

    def failed(self, why: str) -> str | None:
        reason = self._guard.call("failed", why)
        return (reason if isinstance(reason, str) else why) if reason else None

    def succeeded(self) -> None:
        self._guard.call("succeeded")
