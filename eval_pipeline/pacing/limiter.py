"""Lets calls through to one service as fast as it takes them. The only layer that retries."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from eval_pipeline.pacing.bucket import TokenBucket
from eval_pipeline.pacing.concurrency import Concurrency, Load
from eval_pipeline.pacing.setbacks import Kind, Setback, backoff, diagnose
from eval_pipeline.pacing.supplied import Pacing
from eval_pipeline.pacing.watch import Abandoned, current_watch
from eval_pipeline.records import ErrorCode, NotRun

T = TypeVar("T")

_MAX_THROTTLES = 10
# Most faults pass at once, so the first wait is short. The waits add up to about ten seconds.
_MAX_FAULTS = 9
_FIRST_BACKOFF = 0.05
# Their pauses add up to more than a minute, which is the longest common quota window.
_MAX_REFUSALS = 9
_MAX_RETRY_AFTER = 300.0


class TimedOut(TimeoutError):
    """We gave a call up, as opposed to a TimeoutError that the call itself raised."""


@dataclass(frozen=True, slots=True)
class Policy:
    repeatable: bool = False
    """May a call that failed be sent again? An app's may have had side effects."""
    head_start: float = 0.0
    """How long the first call goes alone, so that a bad key or parameter costs one call."""
    diagnose: Callable[[BaseException], Setback] = diagnose


@dataclass(frozen=True, slots=True)
class _Ticket:
    sent_at: float
    load: Load
    tokens: int


class Limiter:
    def __init__(
        self,
        service: str,
        policy: Policy,
        concurrency: int | None = None,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] | None = None,
        pacing: Pacing | None = None,
    ) -> None:
        self._rate, self.breaker = (pacing or Pacing()).for_service(service)
        self._service, self._policy, self._clock = service, policy, clock
        self._sleep = sleep or self.breaker.opened.wait
        self._tokens = TokenBucket()
        self._concurrency = Concurrency(concurrency)
        self._in_flight = self._backing_off = 0
        self._alone_until: float | None = None
        self._changed = threading.Condition(threading.Lock())
        # Only the call at the head of the queue waits for its time, which may yet change.
        self._turnstile = threading.Lock()

    def threads_wanted(self) -> int:
        return self._concurrency.limit + min(self._backing_off, self._concurrency.limit)

    def obey(self, rps: float | None, tpm: float | None, concurrency: int | None) -> None:
        """Where several are stated, the lowest holds."""
        with self._changed:
            if concurrency:
                self._concurrency.state(concurrency)
            self._rate.cap(rps or math.inf)
            self._tokens.rate = min(self._tokens.rate, (tpm or math.inf) / 60)

    def published(self, rps: float) -> None:
        with self._changed:
            self._rate.published(rps)

    def give_back(self, tokens: int) -> None:
        with self._changed:
            self._tokens.give_back(tokens)

    def halt(self, cause: NotRun) -> None:
        with self._changed:
            self.breaker.open(cause)
            self._changed.notify_all()

    def trip(self, why: str) -> None:
        with self._changed:
            self.breaker.trip(why)
            self._changed.notify_all()

    def call(self, send: Callable[[], T], timeout: float, tokens: int = 0) -> T:
        """Raises what `send` raised, or NotRun where the service was not to be had."""
        watch = current_watch()
        throttles = faults = 0
        while True:
            ticket = self._admit(tokens)
            timer = watch.start(timeout, partial(self._expire, ticket, timeout))
            try:
                result = send()
            except Abandoned:
                raise
            except BaseException as error:
                watch.stop(timer)
                setback = self._policy.diagnose(error)
                self._settle(ticket, setback)
                throttles += setback.kind is Kind.THROTTLED
                faults += setback.kind is not Kind.THROTTLED
                if not self._should_retry(ticket, setback, throttles, faults):
                    raise
            else:
                watch.stop(timer)
                self._settle(ticket, None)
                return result

    def call_unpaced(self, send: Callable[[], T], timeout: float) -> T:
        """For calls so quick that pacing them would take longer than making them."""
        self.breaker.check()
        watch = current_watch()
        timer = watch.start(timeout, partial(self._time_out, timeout))
        try:
            result = send()
            self.breaker.succeeded()
            return result
        except Exception as error:
            if self._policy.diagnose(error).kind is not Kind.THROTTLED:
                raise
        finally:
            watch.stop(timer)
        return self.call(send, timeout)

    def _admit(self, tokens: int) -> _Ticket:
        with self._turnstile:
            while True:
                with self._changed:
                    self.breaker.check()
                    now = self._clock()
                    if self._alone_until is None:
                        self._alone_until = now + self._policy.head_start
                    if self._in_flight and now < self._alone_until:
                        self._changed.wait(self._alone_until - now)
                        continue
                    if self._in_flight >= self._concurrency.limit:
                        self._changed.wait()
                        continue
                    delay = max(self._rate.delay(now), self._tokens.delay(now))
                    if delay < 1e-6:
                        self._rate.sent(now)
                        self._tokens.take(tokens, now)
                        self._in_flight += 1
                        return _Ticket(now, self._concurrency.began(self._in_flight), tokens)
                self._sleep(min(delay, 0.25))

    def _settle(self, ticket: _Ticket, setback: Setback | None) -> None:
        with self._changed:
            now = self._clock()
            self._in_flight -= 1
            if setback is None:
                self._alone_until = -math.inf
                self._rate.succeeded(ticket.sent_at)
                self._concurrency.succeeded(ticket.load, now - ticket.sent_at)
                self.breaker.succeeded()
            elif setback.kind is Kind.THROTTLED:
                self._tokens.give_back(ticket.tokens)
                self._rate.throttled(ticket.sent_at, now, setback.retry_after)
                wait = setback.retry_after or 0
                if self._rate.refusals > _MAX_REFUSALS or wait > _MAX_RETRY_AFTER:
                    why = f"its rate limit does not lift. {setback.message}"
                    self.breaker.trip(why, ErrorCode.RATE_LIMITED)
            elif self._is_refusal(ticket, setback):
                self._concurrency.refused(ticket.load)
            elif setback.kind is Kind.OVERLOADED:
                self._concurrency.overloaded(ticket.load)
            elif setback.kind is Kind.TIMED_OUT:
                self._concurrency.timed_out(ticket.load)
            elif setback.kind is Kind.FATAL:
                self.breaker.trip(setback.message)
            elif ticket.load.is_raised:
                self._concurrency.overloaded(ticket.load)  # Too many errors of any kind say so.
            self._changed.notify()

    def _should_retry(self, ticket: _Ticket, setback: Setback, throttles: int, faults: int) -> bool:
        """If not, the call's own error stands, unless this raises one that is nearer the truth."""
        match setback.kind:
            case Kind.FATAL:
                self.breaker.check()
            case Kind.THROTTLED if throttles < _MAX_THROTTLES:
                return True
            case Kind.THROTTLED:
                raise NotRun(
                    ErrorCode.RATE_LIMITED, f"Throttled {throttles} times. {setback.message}"
                )
            case Kind.TIMED_OUT:
                if excuse := self._excuse_timeout(ticket):
                    raise excuse
            case Kind.OVERLOADED | Kind.TRANSIENT if self._policy.repeatable:
                if faults < _MAX_FAULTS and self._back_off(setback, faults):
                    return True
                self._give_up(setback.message)
            case _ if setback.kind is Kind.OVERLOADED or self._is_refusal(ticket, setback):
                self._give_up(setback.message)
                raise NotRun(
                    ErrorCode.OVERLOADED,
                    f"{self._service.capitalize()} was not available. {setback.message}",
                )
        return False

    def _is_refusal(self, ticket: _Ticket, setback: Setback) -> bool:
        """Was a call that cannot be sent again turned away, at a load that we chose?"""
        turned_away = setback.kind in (Kind.OVERLOADED, Kind.UNREACHED)
        return turned_away and ticket.load.is_raised and not self._policy.repeatable

    def _back_off(self, setback: Setback, faults: int) -> bool:
        with self._changed:
            self._backing_off += 1
        self._sleep(
            max(min(setback.retry_after or 0, _MAX_RETRY_AFTER), backoff(_FIRST_BACKOFF, faults))
        )
        with self._changed:
            self._backing_off -= 1
        return self.breaker.cause is None

    def _give_up(self, why: str) -> None:
        with self._changed:
            self.breaker.failed(why)
            self._changed.notify()

    def _expire(self, ticket: _Ticket, timeout: float) -> Exception:
        timed_out = self._time_out(timeout)
        self._settle(ticket, Setback(Kind.TIMED_OUT))
        return self._excuse_timeout(ticket) or timed_out

    def _time_out(self, timeout: float) -> TimedOut:
        why = f"No answer within {timeout:g} s."
        self._give_up(why)
        return TimedOut(why)

    def _excuse_timeout(self, ticket: _Ticket) -> NotRun | None:
        if not self._concurrency.explains_timeout(ticket.load, self._clock() - ticket.sent_at):
            return None
        return NotRun(
            ErrorCode.OVERLOADED,
            f"The call timed out while {self._service} worked through {ticket.load.in_flight} "
            "of our calls at once. State a lower `concurrency`.",
        )
