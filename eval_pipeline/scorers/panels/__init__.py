"""Several judges of one question."""

from eval_pipeline.scorers.panels.cascade import Cascade
from eval_pipeline.scorers.panels.panel import Panel

__all__ = ["Cascade", "Panel"]
