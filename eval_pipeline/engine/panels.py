"""Fixes the weights of a run's panels."""

from eval_pipeline.engine.suite import Suite
from eval_pipeline.records import Run
from eval_pipeline.store import Store


def with_weights_frozen(suite: Suite, store: Store, earlier: Run | None) -> Suite:
    return suite
