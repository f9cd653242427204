"""What a package may put in place of our rate limit and our breaker."""

from abc import ABC, abstractmethod


class RateLimit(ABC):
    """Says when the next call to one service may leave.

    Its methods are called one at a time, and must not wait. Times are monotonic seconds.
    """

    def __init__(self, service: str) -> None:
        self.service = service

    @abstractmethod
    def delay(self, now: float) -> float:
        """Seconds until then, or 0. It is asked again at least four times a second."""

    def sent(self, now: float) -> None:  # noqa: B027
        """A call has left."""

    def succeeded(self, sent_at: float) -> None:  # noqa: B027
        """The call that left then was answered."""

    def throttled(self, sent_at: float, now: float, retry_after: float | None) -> None:  # noqa: B027
        """The call that left then was refused for its rate."""

    def published(self, per_second: float) -> None:  # noqa: B027
        """The service has told its quota in a reply's headers."""


class BreakerRule(ABC):
    """Says when one service is down. Its methods are called one at a time, and must not wait."""

    def __init__(self, service: str) -> None:
        self.service = service

    @abstractmethod
    def failed(self, why: str) -> str | None:
        """A call timed out, or found the service unavailable. Return a reason to stop calling."""

    def succeeded(self) -> None:  # noqa: B027
        """A call was answered."""
