"""What the server does as it starts, so that no page's first visitor waits for it."""

import gc
from importlib import import_module

from eval_pipeline.viewer.rendering import compile_templates

# The functions that need these import them, which keeps other commands quick to start.
_SLOW_IMPORTS = ("scipy.special", "scipy.stats", "rapidfuzz.distance", "regex")


def warm_up() -> None:
    for module in _SLOW_IMPORTS:
        import_module(module)
    compile_templates()
    gc.freeze()  # Else a request that makes many objects pays for a walk through every module.
