"""Stops a run once its gates are decided."""

from eval_pipeline.analysis.deciding import Decision
from eval_pipeline.analysis.tally import Tally
from eval_pipeline.engine.suite import Suite
from eval_pipeline.engine.targets import Target
from eval_pipeline.engine.work import Work
from eval_pipeline.store import Store


def problems_with_stopping(suite: Suite, targets: list[Target], store: Store) -> list[str]:
    return []


def decide_early(work: Work, target: Target, tally: Tally) -> Decision | None:
    return None
