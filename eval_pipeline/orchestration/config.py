"""What the Launchpad asks for."""

import dagster as dg
from pydantic import Field

from eval_pipeline.engine import Options, Suite
from eval_pipeline.records import SetupError, Stage

StepContext = dg.AssetExecutionContext | dg.OpExecutionContext


class EvaluationConfig(dg.Config):
    limit: int | None = Field(
        default=None, description="Take only the first rows. The run is marked partial."
    )
    judge_model: str | None = Field(
        default=None, description="In place of the suite's, such as openai/gpt-4o-mini."
    )
    max_cost: float | None = Field(default=None, description="A cap for the run, in US dollars.")
    resume: bool = Field(default=False, description="Finish the suite's latest unfinished run.")
    retry_failed: bool = Field(
        default=False, description="Resume, and also call the app again where it failed."
    )
    fresh: bool = Field(default=False, description="Ignore replies that earlier runs cached.")
    run_id: str | None = Field(
        default=None,
        description="The run to resume, or whose traces to score again, if not the latest.",
    )

    def applied_to(self, suite: Suite) -> Suite:
        return suite.changed(judge_model=self.judge_model, max_cost=self.max_cost)

    def options(self, context: StepContext) -> Options:
        selected = {Stage(key.path[-1]) for key in context.selected_asset_keys}
        if context.selected_asset_check_keys:
            selected.add(Stage.METRICS)
        root_run_id = context.run.root_run_id
        resumes = self.resume or self.retry_failed
        if self.run_id and not resumes and Stage.TRACES in selected:
            raise SetupError(
                "`run_id` names a run to resume or to score again. "
                "Set `resume: true`, or select only the scores and metrics."
            )
        return Options(
            stages=frozenset(selected),
            limit=self.limit,
            resume=resumes and (self.run_id or True),
            retry_failed=self.retry_failed,
            fresh=self.fresh,
            parent_run_id=None if resumes else self.run_id,
            dagster_run_id=root_run_id or context.run.run_id,
            reexecution=root_run_id is not None or context.retry_number > 0,
        )
