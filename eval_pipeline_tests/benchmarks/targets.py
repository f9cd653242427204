"""Kinds of target. Each reads one number from the figures, or None if it was not measured."""

from dataclasses import dataclass


@dataclass
class Bound:
    figure: str
    bound: float

    def read(self, ours, peers):
        return getattr(ours, self.figure)


class AtLeast(Bound):
    def holds(self, value):
        return value >= self.bound

    def __str__(self):
        return f"`{self.figure}` at least {self.bound}"


class AtMost(Bound):
    def holds(self, value):
        return value <= self.bound

    def __str__(self):
        return f"`{self.figure}` at most {self.bound}"


@dataclass
class SpeedOver:
    """Taken against the peer's fastest entry."""

    peer: str
    factor: float

    def read(self, ours, peers):
        ratios = (ours.speed_over(peer) for peer in peers if peer.entry.contender == self.peer)
        return min(filter(None, ratios), default=None)

    def holds(self, value):
        return value >= self.factor

    def __str__(self):
        return f"at least {self.factor} times the speed of {self.peer}"


@dataclass
class CallRateOver:
    """Of shards, against a contender in one process."""

    contender: str
    factor: float

    def read(self, ours, everyone):
        others = (f for f in everyone if f.entry.label == self.contender)
        rate = next((other.calls_per_busy_second for other in others), None)
        return ours.calls_per_busy_second / rate if rate and ours.entry.shards > 1 else None

    def holds(self, value):
        return value >= self.factor

    def __str__(self):
        return f"shards call at least {self.factor} times as fast as {self.contender}"
