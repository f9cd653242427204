"""`compare()`: did it get better?"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from eval_pipeline.analysis.changes import Change, changes_in
from eval_pipeline.analysis.pairing import Pairs
from eval_pipeline.engine import Result
from eval_pipeline.records import SetupError
from eval_pipeline.records.problems import suggest
from eval_pipeline.scorers.definitions import says_the_same


@dataclass(repr=False)
class Comparison(Mapping[str, Change]):
    """Each metric's Change, by its name."""

    candidate: Result
    baseline: Result
    changes: dict[str, Change] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    """Why each other metric was not compared."""

    def __getitem__(self, metric: str) -> Change:
        name = metric if metric in self.changes else metric.removesuffix("/mean")
        if name not in self.changes:
            raise SetupError(self.refused.get(name) or suggest(name, self.changes))
        return self.changes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)


def compare(
    candidate: Result | str, baseline: Result | str, *, store: str | os.PathLike[str] | None = None
) -> Comparison:
    ours, theirs = Result.of(candidate, store), Result.of(baseline, store)
    pairs, refused = {}, {}
    for s in ours.run.summaries:
        if not says_the_same(ours.run.scorers.get(s.scorer), theirs.run.scorers.get(s.scorer)):
            refused[s.name] = "Its scorer is not the same in both runs."
        elif (each := Pairs.of(ours.tally(s.name), theirs.tally(s.name))).known.any():
            pairs[s.name] = each
        else:
            refused[s.name] = "No row has a number in both runs."
    return Comparison(ours, theirs, changes_in(pairs), refused)
