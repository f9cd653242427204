"""`monitor:`"""

from datetime import timedelta
from typing import Annotated

from pydantic import Field, field_validator

from eval_pipeline.engine.unattended.declaration import Declaration
from eval_pipeline.engine.unattended.durations import Duration


class Monitor(Declaration):
    short_form = "window"

    window: Duration = timedelta(hours=1)
    """How far back the gates look. The windows of drift are always an hour."""
    min_count: Annotated[int, Field(ge=1)] = 30
    """With fewer rows, a window has not enough data."""
    min_change: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """The least worsening of a rate on which the test of proportions alerts."""
    max_divergence: Annotated[float, Field(gt=0, le=1)] = 0.18
    """In bits."""

    @field_validator("window")
    @classmethod
    def _leaves_no_gap(cls, window: timedelta) -> timedelta:
        if not timedelta(minutes=15) <= window <= timedelta(days=7):
            raise ValueError("it is checked every 15 minutes. Give it from `15m` to `7d`")
        return window
