"""Which part of a long list is shown."""

import re
from typing import NamedTuple

from eval_pipeline.records import SetupError


class Paging(NamedTuple):
    number: int
    size: int
    total: int = 0

    @classmethod
    def asked(cls, page: str | None, size: int) -> "Paging":
        if page and not re.fullmatch(r"[1-9][0-9]{0,8}", page):
            raise SetupError(f"There is no page `{page}`. Give a number from 1.")
        return cls(int(page or 1), size)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)

    def of(self, total: int) -> "Paging":
        """Past the end, it is the last page."""
        return Paging(min(self.number, max(1, -(-total // self.size))), self.size, total)
