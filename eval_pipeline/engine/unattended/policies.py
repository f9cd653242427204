"""`policies:`"""

from eval_pipeline.engine.unattended.declaration import Declaration


class Policies(Declaration):
    pass
