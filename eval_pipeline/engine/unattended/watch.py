"""`watch:`"""

from pathlib import Path

from eval_pipeline.engine.unattended.declaration import Declaration


class Watch(Declaration):
    short_form = "folder"

    folder: Path
