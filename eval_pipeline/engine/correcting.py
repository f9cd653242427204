"""Gates on a mean that people's labels correct."""

from eval_pipeline.analysis.deciding import Decision
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.engine.suite import Suite
from eval_pipeline.engine.targets import Target
from eval_pipeline.engine.work import Work
from eval_pipeline.store import Store


def problems_with_labels(suite: Suite, targets: list[Target], store: Store) -> list[str]:
    return []


def decide_corrected(work: Work, target: Target, tally: Tally) -> tuple[float | None, Decision]:
    raise NotImplementedError
