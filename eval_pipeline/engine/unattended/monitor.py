"""`monitor:`"""

from eval_pipeline.engine.unattended.declaration import Declaration


class Monitor(Declaration):
    pass
