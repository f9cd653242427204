"""`watch:`"""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from eval_pipeline.datasets import home_expanded
from eval_pipeline.engine.unattended.declaration import Declaration
from eval_pipeline.engine.unattended.durations import Duration


class Watch(Declaration):
    short_form = "folder"

    folder: Path
    every: Duration = timedelta(seconds=30)
    """Between two looks at the folder."""
    quiet: Duration = timedelta(seconds=30)
    """A trace that has its root is whole once no span has come for this long."""
    root_timeout: Duration = timedelta(minutes=15)
    """The same for a trace that has no root."""
    session_quiet: Duration = timedelta(minutes=15)
    """The same for a session."""
    batch_size: Annotated[int, Field(ge=1, le=100_000)] = 1000
    """Traces in one run. A session is not split to keep to it."""
    retry_after: Duration = timedelta(seconds=30)
    """Before a batch's second attempt. It doubles with each further one."""

    @field_validator("folder", mode="before")
    @classmethod
    def _names_a_folder(cls, written: Any) -> Any:
        if not isinstance(written, str | Path) or not str(written).strip():
            raise ValueError("name a folder, as in `watch: inbox/`")
        if "*" in str(written):
            raise ValueError("name a folder, not a pattern. Every file under it is read")
        return written

    def folder_under(self, base: Path) -> Path:
        return base / home_expanded(self.folder)
