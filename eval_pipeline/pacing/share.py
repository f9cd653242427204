"""One shard's part of the limits that a suite states."""

from typing import NamedTuple

from eval_pipeline.records import SetupError


class Share(NamedTuple):
    number: int = 1
    """Counted from 1. The last has the smallest part."""
    of: int = 1

    def rate(self, whole: float | None) -> float | None:
        return whole and whole / self.of

    def concurrency(self, whole: int | None) -> int | None:
        """The parts add up to the whole, as that is a ceiling."""
        if whole and whole < self.of:
            raise SetupError(
                f"A `concurrency` of {whole} cannot be divided among {self.of} shards. "
                f"Raise it to {self.of}, or lower `shards`."
            )
        return whole and whole // self.of + (self.number <= whole % self.of)


WHOLE = Share()
