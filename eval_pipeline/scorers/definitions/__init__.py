"""A scorer as versioned JSON data: written, compared, and loaded back.

    {"version": 1, "class": "Guidelines", "options": {...}, "models": [...], "prompts": [...]}

A value that JSON cannot hold is an object with one key, such as `{"$code": {...}}`.
"""

from eval_pipeline.scorers.definitions.code import source_of
from eval_pipeline.scorers.definitions.comparing import define, says_the_same
from eval_pipeline.scorers.definitions.dumping import dump_scorer
from eval_pipeline.scorers.definitions.loading import load_scorer

__all__ = ["define", "dump_scorer", "load_scorer", "says_the_same", "source_of"]
