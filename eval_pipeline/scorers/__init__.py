"""Scorers: the base classes, `@scorer`, `make_judge`, and the built-ins by family."""

from eval_pipeline.scorers.adapters import *
from eval_pipeline.scorers.agents import *
from eval_pipeline.scorers.answers import *
from eval_pipeline.scorers.base import Scorer as Scorer
from eval_pipeline.scorers.catalogue import get_all_scorers as get_all_scorers
from eval_pipeline.scorers.composite import *
from eval_pipeline.scorers.conversations import *
from eval_pipeline.scorers.decorator import scorer as scorer
from eval_pipeline.scorers.definitions import dump_scorer as dump_scorer
from eval_pipeline.scorers.definitions import load_scorer as load_scorer
from eval_pipeline.scorers.images import *
from eval_pipeline.scorers.judges import Judge as Judge
from eval_pipeline.scorers.judges import make_judge as make_judge
from eval_pipeline.scorers.local import *
from eval_pipeline.scorers.retrieval import *
from eval_pipeline.scorers.rubrics import *
from eval_pipeline.scorers.rules import *
