"""A user's module, for definitions to import."""

from typing import Any

from eval_pipeline import Scorer, scorer

CALLS = []


@scorer(aggregations=["mean", max])
def is_short(outputs) -> bool:
    return len(outputs) < 10


def is_good(value):
    CALLS.append(value)
    return value == "good"


class Holds(Scorer):
    name: str = "holds"
    value: Any = None

    def __call__(self, outputs) -> bool:
        return outputs == self.value
