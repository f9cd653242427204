"""Natural language inference: how a context bears on each sentence of an answer."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from eval_pipeline.records import ErrorCode, RowError, SetupError
from eval_pipeline.scorers.local.loading import LocalModel, load
from eval_pipeline.scorers.local.reading import capacity, passes, windows
from eval_pipeline.scorers.text import sentences, words

LIKELY = 0.5
MAX_PAIRS = 5000
_REMEMBERED_PAIRS = 100_000
_SHORTEST_STATEMENT = 3
_LABELS = ("entail", "contradict")

# Scorers that read the same rows with the same model ask for the same pairs, soon after each other.
_remembered: OrderedDict[bytes, tuple[float, float]] = OrderedDict()


class Finding(NamedTuple):
    sentence: str
    entailment: float
    """The highest probability that any window of the context gives it."""
    contradiction: float

    @property
    def is_supported(self) -> bool:
        return self.entailment >= LIKELY

    @property
    def is_contradicted(self) -> bool:
        """Not if another window supports it: documents may disagree, or speak of other things."""
        return self.contradiction >= LIKELY and not self.is_supported


def load_classifier(name: str) -> LocalModel:
    model = load(name, "AutoModelForSequenceClassification")
    _label_indices(model)
    return model


def infer(model: LocalModel, rows: Sequence[tuple[str, str]]) -> list[list[Finding]]:
    """For each answer and its context. Call it in a `turn`."""
    plans = [_plan(model, answer, context) for answer, context in rows]
    odds = _classify(model, [pair for plan in plans for pair in product(*plan)])
    return [
        [
            Finding(claim, *map(max, zip(*(odds[each, claim] for each in premises), strict=True)))
            for claim in claims
        ]
        for premises, claims in plans
    ]


def _plan(model: LocalModel, answer: str, context: str) -> tuple[list[str], list[str]]:
    """The context's windows and the answer's sentences. Any two of them fit the model together."""
    room = capacity(model)
    premises = windows(model, context, room * 2 // 3, overlap=room // 6)
    said = _statements(answer)
    if len(premises) * len(said) > MAX_PAIRS:
        raise RowError(
            ErrorCode.CONTEXT_OVERFLOW,
            f"{len(said):,} sentences and {len(premises):,} windows of context make more than "
            f"{MAX_PAIRS:,} pairs. Split the row, or use a judge.",
        )
    return premises, [piece for each in said for piece in windows(model, each, room // 3)]


def _statements(answer: str) -> list[str]:
    """Its sentences. A fragment, such as "Yes." or a heading, is read with its neighbour."""
    statements, fragment = [], ""
    for sentence in sentences(answer):
        fragment = f"{fragment} {sentence}".lstrip()
        if len(words(fragment)) >= _SHORTEST_STATEMENT:
            statements.append(fragment)
            fragment = ""
    last = " ".join([*statements[-1:], fragment]).strip()
    return [*statements[:-1], last] if last else []


def _classify(
    model: LocalModel, pairs: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], tuple[float, float]]:
    keys = {pair: hashlib.sha256(ascii((model.name, pair)).encode()).digest() for pair in pairs}
    odds = {pair: _remembered[key] for pair, key in keys.items() if key in _remembered}
    new = [pair for pair in keys if pair not in odds]
    entails, contradicts = _label_indices(model)
    for indices, _, output in passes(model, [pair[0] for pair in new], [pair[1] for pair in new]):
        for index, each in zip(indices, output.logits.softmax(-1).tolist(), strict=True):
            odds[new[index]] = _remembered[keys[new[index]]] = each[entails], each[contradicts]
    while len(_remembered) > _REMEMBERED_PAIRS:
        _remembered.popitem(last=False)
    return odds


def _label_indices(model: LocalModel) -> list[int]:
    labels = model.network.config.id2label
    found = [i for stem in _LABELS for i, label in labels.items() if label.lower().startswith(stem)]
    if len(found) != len(_LABELS):
        raise SetupError(
            f"The model `{model.name}` does not tell entailment from contradiction: its labels are "
            f"{', '.join(list(labels.values())[:5])}. Set `model` to one that was trained for NLI."
        )
    return found
