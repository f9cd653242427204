"""Which traces of a watched batch each scorer gets."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from eval_pipeline.pacing import Budget
from eval_pipeline.records import Item

Chances = Mapping[str, Mapping[str, float]]
"""By scorer and trace id, the chance of being sampled. What a filter leaves out has none."""


@dataclass(frozen=True)
class Selection:
    chances: Chances
    budget: Budget
    notes: tuple[str, ...] = ()


def is_sampled(item: Item, chance: float) -> bool:
    """A trace or a session has one lot for good, so a higher rate takes all that a lower did."""
    key = (item.session_id or item.trace_id or "").encode(errors="replace")
    return int.from_bytes(hashlib.sha256(key).digest()[:6]) < chance * 2**48
