"""Which requests an evaluation set holds too. Training on them flatters a model there."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from eval_pipeline.datasets.columns import Columns
from eval_pipeline.datasets.dataset import Dataset
from eval_pipeline.datasets.managed import ManagedDataset
from eval_pipeline.records import Item, Problems, SetupError
from eval_pipeline.records.dialects import as_chat
from eval_pipeline.records.messages import user_turn
from eval_pipeline.records.problems import suggest
from eval_pipeline.records.values import is_blank, to_text
from eval_pipeline.store import Journal, Store, read_groups

_Groups = Iterable[Sequence[Item]]


class EvaluationSets:
    """Managed datasets, named as `dataset:golden` is, and the rows that each suite was run on."""

    def __init__(self, store: Store, only: Sequence[str] | None) -> None:
        sets = list(_sets(store))
        names = {name for name, _ in sets}
        for name in only or ():
            if name not in names:
                raise SetupError(
                    f"`{name}` is no suite or dataset in {store.path}. {suggest(name, names)}"
                )
        self._requests: dict[str, set[int]] = {}
        for name, groups in sets:
            if not only or name in only:
                requests = self._requests.setdefault(name, set())
                for group in groups:
                    requests.update(requests_in(group))

    def holding(self, requests: Sequence[int]) -> list[str]:
        return [name for name, held in self._requests.items() if not held.isdisjoint(requests)]


def requests_in(turns: Sequence[Item]) -> Iterator[int]:
    """A hash for each turn. It takes in the earlier ones, or every "yes" would be one request."""
    so_far = 0
    for item in turns:
        chat = as_chat(item.inputs)
        asked = [message.get("content") for message in user_turn(chat)] if chat else item.inputs
        yield (so_far := hash((so_far, *sorted(_texts(asked)))))


def _texts(value: Any) -> Iterator[str]:
    """Without the keys, which the same question has other names for in other sets."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif not is_blank(value):
        yield "".join(unicodedata.normalize("NFKC", to_text(value)).casefold().split())


def _sets(store: Store) -> Iterator[tuple[str, _Groups]]:
    for dataset in ManagedDataset.all(store.path):
        yield f"dataset:{dataset.name}", _of_dataset(dataset)
    distinct = {
        (run.suite, run.dataset_digest or run.run_id, run.item_count): journal
        for run, journal in store.runs(side_runs=False)
    }
    for (suite, *_), journal in distinct.items():
        yield suite, _of_run(journal)


def _of_dataset(dataset: ManagedDataset) -> _Groups:
    if dataset.version.rows:
        yield from Dataset(dataset, Columns()).groups(Problems())


def _of_run(journal: Journal) -> _Groups:
    for group in read_groups(journal, spans=False):
        yield [item for item, _ in group]
