"""`sample:`"""

from eval_pipeline.engine.unattended.declaration import Declaration


class Sample(Declaration):
    short_form = "rate"

    rate: float = 1.0
