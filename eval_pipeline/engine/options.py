"""What differs from one run of a suite to the next."""

from dataclasses import dataclass

from eval_pipeline.engine.selection import Selection
from eval_pipeline.records import Run, SetupError, Stage

RESCORING = frozenset({Stage.ITEM_SCORES, Stage.SESSION_SCORES, Stage.METRICS})


@dataclass(frozen=True)
class Options:
    stages: frozenset[Stage] = frozenset(Stage)
    limit: int | None = None
    resume: bool | str = False
    """True for the suite's latest unfinished run, or a run's id."""
    retry_failed: bool = False
    fresh: bool = False
    new_run_id: str | None = None
    """The id for a run that begins, where the caller must know it beforehand."""
    parent_run_id: str | None = None
    dagster_run_id: str | None = None
    reexecution: bool = False
    """Dagster is trying `dagster_run_id` again, so the run that it began is resumed."""
    spent: float = 0.0
    """What the suite's other variants have taken of `max_cost`."""
    selection: Selection | None = None
    """For a batch of watched traces."""
    needs_keys: bool = True
    """A check that no run follows can do without them."""

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise SetupError(f"`limit` is {self.limit}. Give a number of rows, 1 or more.")
        if self.parent_run_id and not self.is_derived:
            raise SetupError(
                "`parent_run_id` names traces to score again, so do not select `traces` with it."
            )

    @property
    def is_derived(self) -> bool:
        return Stage.TRACES not in self.stages and not RESCORING.isdisjoint(self.stages)

    def is_like(self, run: Run) -> bool:
        """Is it of the kind that these options would resume?"""
        return run.row_limit == self.limit and bool(run.parent_run_id) == self.is_derived

    @classmethod
    def stages_for(cls, rescore: bool | str) -> frozenset[Stage]:
        return RESCORING if rescore else frozenset(Stage)
