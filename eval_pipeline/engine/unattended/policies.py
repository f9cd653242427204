"""`policies:` chooses by name how calls to the models and the app are paced."""

import inspect
from functools import partial
from typing import Any

from pydantic import field_validator

from eval_pipeline import plugins
from eval_pipeline.engine.unattended.declaration import Declaration
from eval_pipeline.pacing import BreakerRule, Pacing, RateLimit
from eval_pipeline.pacing.supplied import Supplied
from eval_pipeline.records import Problems, SetupError

_KINDS: dict[str, type] = {"rate_limit": RateLimit, "breaker": BreakerRule}

Choice = str | dict[str, dict[str, Any] | None]


class Policies(Declaration):
    sampler: Choice = "fixed"
    rate_limit: Choice = "adaptive"
    breaker: Choice = "ten_in_a_row"

    @field_validator("sampler", *_KINDS, mode="before")
    @classmethod
    def _is_one_name(cls, written: Any) -> Any:
        options = list(written.values()) if isinstance(written, dict) else []
        if isinstance(written, str) or (len(options) == 1 and isinstance(options[0], dict | None)):
            return written
        raise ValueError("give one name, or one name with its options, as in {steady: {rps: 5}}")

    def pacing(self) -> Pacing:
        """Imports what is chosen, and makes one of each on trial. Raises SetupError."""
        problems, chosen = Problems(), Pacing()
        for key in _KINDS:
            with problems.gathering(f"`policies`, `{key}`"):
                setattr(chosen, key, _supplied(key, getattr(self, key)))
        problems.raise_any()
        return chosen


def _supplied(key: str, choice: Choice) -> Supplied | None:
    name, options = (choice, None) if isinstance(choice, str) else next(iter(choice.items()))
    ours, noun, base = Policies.model_fields[key].default, key.replace("_", " "), _KINDS[key]
    kind = plugins.choose(f"eval_pipeline.{key}s", name, {ours: None}, noun)
    if name == ours:
        if options:
            raise SetupError(f"`{ours}` takes no options. Remove them.")
        return None
    if not (inspect.isclass(kind) and issubclass(kind, base)):
        raise SetupError(f"`{name}` is no subclass of eval_pipeline.pacing.{base.__name__}.")
    supplied = Supplied(f"{noun} `{name}`", partial(kind, **options or {}))
    try:
        supplied.make("the preflight check")
    except (Exception, SystemExit) as error:
        raise SetupError(
            f"`{name}` cannot be made: {type(error).__name__}: {error}. Check its options."
        ) from None
    return supplied
