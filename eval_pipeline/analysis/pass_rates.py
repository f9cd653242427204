"""pass@k and pass^k: the chance that any, or all, of k repeats of a row pass."""

import re
from math import comb
from typing import NamedTuple

_NAME = re.compile(r"pass([@^])([1-9][0-9]{0,5})")


class PassRate(NamedTuple):
    k: int
    needs_all: bool

    @classmethod
    def parse(cls, name: str) -> "PassRate | None":
        match = _NAME.fullmatch(name)
        return cls(int(match[2]), match[1] == "^") if match else None

    def __str__(self) -> str:
        return f"pass{'^' if self.needs_all else '@'}{self.k}"

    def of_row(self, passes: int, repeats: int) -> float:
        """Over every way to choose k of its repeats, which makes the estimate unbiased."""
        ways = comb(repeats, self.k)
        if self.needs_all:
            return comb(passes, self.k) / ways
        return 1 - comb(repeats - passes, self.k) / ways
