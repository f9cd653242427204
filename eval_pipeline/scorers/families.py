"""The built-ins. Each family lists its own in `__all__`."""

from eval_pipeline.scorers.adapters import *
from eval_pipeline.scorers.agents import *
from eval_pipeline.scorers.answers import *
from eval_pipeline.scorers.composite import *
from eval_pipeline.scorers.conversations import *
from eval_pipeline.scorers.images import *
from eval_pipeline.scorers.judges import make_judge as make_judge
from eval_pipeline.scorers.local import *
from eval_pipeline.scorers.panels import *
from eval_pipeline.scorers.retrieval import *
from eval_pipeline.scorers.rubrics import *
from eval_pipeline.scorers.rules import *
