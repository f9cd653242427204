"""A cap on spending that is not overshot, because each call reserves its worst case first."""

import threading
from collections.abc import Iterable

from eval_pipeline.records import ErrorCode, NotRun


class Budget:
    def __init__(self, cap: float | None = None) -> None:
        self.cap = cap
        self.exhausted: NotRun | None = None
        self._spent = 0.0
        self._reserved: dict[object, float] = {}
        self._settled = threading.Condition()

    @property
    def spent(self) -> float:
        return self._spent

    def spend(self, amount: float) -> None:
        """For what a resumed run had already spent."""
        with self._settled:
            self._spent += amount

    def reserve(self, amount: float) -> object:
        """Wait while calls in flight may yet leave enough room. Raise when they cannot."""
        reservation = object()
        if self.cap is None:
            return reservation
        with self._settled:
            while self._spent + sum(self._reserved.values()) + amount > self.cap:
                if self._spent + amount > self.cap:
                    why = f"The cap of ${self.cap:g} (`max_cost`) leaves no room for another call."
                    self.exhausted = NotRun(ErrorCode.COST_CAP, why)
                    raise NotRun(ErrorCode.COST_CAP, why)
                self._settled.wait()
            self._reserved[reservation] = amount
        return reservation

    def raise_to(self, reservations: Iterable[object], amount: float) -> None:
        """For calls in flight, once others like them have turned out dearer than was reserved."""
        with self._settled:
            for reservation in self._reserved.keys() & reservations:
                self._reserved[reservation] = max(self._reserved[reservation], amount)

    def settle(self, reservation: object, cost: float) -> None:
        """Only the first settlement of a reservation counts."""
        with self._settled:
            if self._reserved.pop(reservation, None) is not None:
                self._spent += cost
                self._settled.notify_all()
