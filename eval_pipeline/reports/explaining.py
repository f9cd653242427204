"""`explain()`. It is here, and not in `review`, because it prints its cost and its heat map."""

import os
from typing import Any

from eval_pipeline.engine import OnProgress, Result
from eval_pipeline.engine.planning.plan import Plan
from eval_pipeline.records import SetupError
from eval_pipeline.records.explanations import Explanation
from eval_pipeline.reports import explanation_words as words
from eval_pipeline.reports.console import open_console, print_prose
from eval_pipeline.reports.heat_map import as_html, print_heat_map
from eval_pipeline.reports.phrases import dollars
from eval_pipeline.reports.progress import showing_progress
from eval_pipeline.review.explaining.concluding import conclude
from eval_pipeline.review.explaining.study import SAMPLES, Study, design
from eval_pipeline.review.explaining.subject import plain_subject, stored_subject
from eval_pipeline.review.side_runs import AnyModel
from eval_pipeline.scorers import Scorer
from eval_pipeline.store import Store


class ShownExplanation(Explanation):
    def __repr__(self) -> str:
        return f"{words.title(self)}. {words.finding(self)} {words.fit(self)}"

    def _repr_html_(self) -> str:
        return as_html(self)


def explain(
    row: Any,
    scorer: Scorer | str | None = None,
    *,
    run: Result | str | None = None,
    progress: bool | OnProgress = True,
    **options: Any,
) -> ShownExplanation:
    """Which parts of a row drive its score? Masks some, scores it again, and fits a linear model.

    No app is called. `plan_explanation()` gives the cost alone, and names the other options.

    Args:
        row: The id of a row of `run`, or a row as `evaluate()` takes it, with its outputs.
        scorer: A scorer, or the name of one of the run's scorers or metrics.
        run: A result or a run's id. For a row's id, it is the latest if unset.
        progress: False prints nothing. A function is called with a Progress ten times a second.
    """
    study = study_of(row, scorer, run=run, **options)
    if callable(progress) or not progress:
        if study.suite.max_cost is not None:
            check_cap(study.plan())
        return carry_out(study, progress if callable(progress) else lambda _: None)
    console, plan = open_console(stderr=True), study.plan()
    print_prose(console, words.cost(study, plan))
    check_cap(plan)
    with showing_progress(console) as on_progress:
        found = carry_out(study, on_progress)
    if not console.is_jupyter:
        print_heat_map(console, found)
    return found


def plan_explanation(row: Any, scorer: Scorer | str | None = None, **options: Any) -> Plan:
    """What `explain()` would call and cost with these arguments. It calls and stores nothing.

    Args:
        of: The field to mask: "outputs", "inputs" or "context". Unset, the first that is read.
        by: "sentences" or "words". Unset, sentences where there are several.
        samples: How many versions of the row to score, the whole one among them.
        metric: Which of the scorer's Feedback, if it gives several.
        repeat: Which repeat of a stored row, from 0.
        max_cost: US dollars. An estimate above it is refused, and the run stops at it.
    """
    return study_of(row, scorer, **options).plan()


def study_of(
    row: Any,
    scorer: Scorer | str | None,
    *,
    run: Result | str | None = None,
    of: str | None = None,
    by: str | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    metric: str | None = None,
    repeat: int = 0,
    judge_model: AnyModel | None = None,
    max_cost: float | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Study:
    if isinstance(row, str | int):
        result = Result.of(run or "latest", store)
        subject = stored_subject(result, str(row), repeat, scorer, metric)
    elif run or isinstance(row, Result):
        raise SetupError(
            'Give a stored row by its id, as in `explain("q7", "safety", run=result)`.'
        )
    else:
        subject = plain_subject(row, scorer, metric, Store(store))
    return design(subject, of, by, samples, seed, judge_model, max_cost)


def check_cap(plan: Plan) -> None:
    """A part of the samples would be paid for, and explain little."""
    if plan.max_cost is not None and plan.known_cost > plan.max_cost:
        raise SetupError(
            f"It would cost about {dollars(plan.known_cost)}, which is over `max_cost`, "
            f"{dollars(plan.max_cost)}. Raise that, or take fewer `samples`. Nothing was called."
        )


def carry_out(study: Study, progress: OnProgress) -> ShownExplanation:
    return ShownExplanation(**vars(conclude(study, study.run(progress))))
