"""How fast, how many at once, for how long and at what cost. It knows nothing of models."""

from eval_pipeline.pacing.budget import Budget
from eval_pipeline.pacing.event_loop import resolved
from eval_pipeline.pacing.limiter import Limiter, Policy, TimedOut
from eval_pipeline.pacing.policies import BreakerRule, RateLimit
from eval_pipeline.pacing.setbacks import Kind, Setback, Unavailable
from eval_pipeline.pacing.supplied import Pacing
from eval_pipeline.pacing.watch import WATCH, Abandoned, Watch, current_watch

DEFAULT_TIMEOUT = 300.0

__all__ = [
    "DEFAULT_TIMEOUT",
    "WATCH",
    "Abandoned",
    "BreakerRule",
    "Budget",
    "Kind",
    "Limiter",
    "Pacing",
    "Policy",
    "RateLimit",
    "Setback",
    "TimedOut",
    "Unavailable",
    "Watch",
    "current_watch",
    "resolved",
]
