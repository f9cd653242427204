"""`alerts:`"""

from eval_pipeline.engine.unattended.declaration import Declaration


class Alert(Declaration):
    pass
