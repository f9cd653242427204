"""`schedule:`"""

from eval_pipeline.engine.unattended.declaration import Declaration


class Schedule(Declaration):
    short_form = "cron"

    cron: str
