"""`add_labels()`: keeps what people said of a run's outputs."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from eval_pipeline.datasets.cells import as_count, as_label, is_empty
from eval_pipeline.datasets.sources import read_rows
from eval_pipeline.engine import Result
from eval_pipeline.engine.labels import HUMAN, values_of
from eval_pipeline.records import Problems, Secrets, SetupError
from eval_pipeline.records.problems import quoted
from eval_pipeline.records.values import shorten
from eval_pipeline.store.judged import read_places
from eval_pipeline.store.labels import Label

_COLUMNS = ("id", "label", "rationale", "rater", "repeat", "correction")


def add_labels(
    run: Result | str,
    labels: Any,
    *,
    metric: str | None = None,
    rater: str = HUMAN,
    random_sample: bool | None = None,
    store: str | os.PathLike[str] | None = None,
) -> int:
    """Store labels of a run's outputs, all or none, and say how many were not blank.

    `labels` maps each id, or (id, repeat), to its label. Or it is a file, a frame or a list of
    rows with `id` and `label`, and optionally `rationale`, `rater` and `repeat`. A blank takes
    back that rater's earlier label. `metric` is needed where the run has several.

    `random_sample` says whether the rows were drawn at random from the run's. Left out, a row
    stays as it was last declared, which at first is not random.
    """
    result = Result.of(run, store)
    name = result.summary(metric or _only_metric(result)).name
    values, problems, given = values_of(result, name), Problems(), list(_rows(labels))
    places = read_places(result.journal, [as_label(row.get("id")) for _, row in given])
    new: dict[tuple[int, str], Label] = {}
    for origin, row in given:
        try:
            if missing := [column for column in _COLUMNS[:2] if column not in row]:
                raise SetupError(f"it has no {quoted(missing)}. Use {quoted(_COLUMNS)}.")
            position, value = _position(row, places), values.read(row["label"])
            who, why = as_label(row.get("rater")) or as_label(rater), as_label(row.get("rationale"))
            correction = as_label(row.get("correction"))
            label = Label(position, name, who or HUMAN, value, why, random_sample, correction)
            if new.setdefault((position, label.rater), label).value != value:
                raise SetupError(f"`{label.rater}` has given this row another label. Keep one.")
        except (SetupError, ValueError) as error:
            problems.in_row(origin, str(error))
    problems.raise_any()
    if new:
        result.store.labels.add(result.journal, list(new.values()), Secrets(os.environ))
        result.store.sync()
    return sum(label.value is not None for label in new.values())


def _only_metric(result: Result) -> str:
    names = [summary.name for summary in result.run.summaries]
    if not names:
        raise SetupError(f"Run {result.run_id} has no metrics to label. Finish it first.")
    if len(names) > 1:
        raise SetupError(f"Say with `metric` which one the labels are for: {quoted(names)}.")
    return names[0]


def _rows(labels: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(labels, Mapping):
        for key, label in labels.items():
            row = dict(
                zip(("id", "repeat"), key if isinstance(key, tuple) else [key], strict=False)
            )
            yield f"id `{shorten(row['id'], 40)}`", row | {"label": label}
        return
    for origin, row in read_rows(labels, lambda name: name.lower() in _COLUMNS, lambda _: None):
        if not isinstance(row, Mapping):
            raise SetupError(f"{origin}: give each label with its row's id, as in {{id: label}}.")
        if not all(map(is_empty, row.values())):
            yield origin, {str(column).strip().lower(): cell for column, cell in row.items()}


def _position(row: dict[str, Any], places: dict[str, dict[int, int]]) -> int:
    by_repeat = places.get(as_label(row["id"]) or "")
    if not by_repeat:
        raise SetupError("the run has no output with this id. See the `id` of its `result_df`.")
    repeat = as_count(row.get("repeat"), "repeat")
    if repeat is None and len(by_repeat) == 1:
        return next(iter(by_repeat.values()))
    if repeat is None or repeat not in by_repeat:
        raise SetupError(f"say which `repeat` the label is of: {quoted(map(str, by_repeat))}.")
    return by_repeat[repeat]
