"""Runs a suite on its schedule."""

import dagster as dg

from eval_pipeline.orchestration.instance import has_live_run
from eval_pipeline.orchestration.source import Source
from eval_pipeline.records.runs import slug

SCHEDULE_TAG = "dagster/schedule_name"


def evaluation_job_name(suite: str) -> str:
    return f"{slug(suite)}_evaluation"


def define(source: Source) -> dg.Definitions:
    if (declared := source.declared.schedule) is None:
        return dg.Definitions()
    name, job_name = f"{slug(source.name)}_schedule", evaluation_job_name(source.name)

    @dg.schedule(
        declared.cron,
        name=name,
        job_name=job_name,
        execution_timezone=declared.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs the suite as it then is, unless its last scheduled run is still going.",
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # A suite that does not load is run all the same: the run fails, and says why.
        if source.latest()[0].schedule is None:
            return dg.SkipReason("The suite no longer has a `schedule`.")
        if has_live_run(context, job_name, {SCHEDULE_TAG: name}):
            return dg.SkipReason("The last scheduled run is still going.")
        return dg.RunRequest()

    return dg.Definitions(schedules=[schedule])
