"""What litellm knows of a model, and one request to it."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from eval_pipeline.llm.library import http_handler, load_litellm
from eval_pipeline.llm.model import Model
from eval_pipeline.llm.prices import listed_price, listing
from eval_pipeline.llm.probabilities import Token, tokens_of
from eval_pipeline.records import SetupError
from eval_pipeline.records.messages import Message
from eval_pipeline.records.problems import quoted
from eval_pipeline.records.secrets import is_secret_name
from eval_pipeline.tracing import untraced

_TAKE_HTTP_HANDLER = frozenset(
    {"anthropic", "bedrock", "gemini", "hosted_vllm", "ollama", "ollama_chat", "vertex_ai"}
)
# These need no key, or find credentials in more places than litellm's own check looks.
_NO_KEY_TO_CHECK = frozenset({"bedrock", "ollama", "ollama_chat", "sagemaker", "vertex_ai"})
_AZURE_SIGN_IN = frozenset({"AZURE_AD_TOKEN", "AZURE_CLIENT_ID"})


class Completion(NamedTuple):
    text: str | None
    finish_reason: str | None
    refusal: str | None
    tool_calls: list[Any] | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    headers: dict[str, Any]
    tokens: Sequence[Token] = ()


def refuse(problem: str) -> None:
    raise SetupError(problem)


class Endpoint:
    """Raises SetupError for a model that could not be called."""

    def __init__(self, model: Model, lacks: Callable[[str], None] = refuse) -> None:
        """`lacks` is told of a key that is not set."""
        self.model = model
        self._litellm = litellm = load_litellm()
        try:
            bare_name, self._provider, _, usual_base = litellm.get_llm_provider(model.name)
        except litellm.BadRequestError:
            raise SetupError(
                f"The model `{model.name}` has no known provider. Write it as `provider/model`: "
                "`openai/gpt-4o-mini`, or `hosted_vllm/NAME` with `api_base` for your own server."
            ) from None
        self._check_key(lacks)
        prefix = self._provider.upper()
        base = (
            model.api_base
            or litellm.api_base
            or os.environ.get(f"{prefix}_BASE_URL")
            or os.environ.get(f"{prefix}_API_BASE")
            or usual_base
        )
        self.url = _without_credentials(base) if base else None
        routing = [*parse_qsl(urlsplit(base or "").query), *model.header_values().items()]
        self.identity = [
            self.url,
            model.name,
            model.api_version,
            [r for r in routing if not is_secret_name(r[0])],
        ]
        """All that decides which model answers, and no key."""
        listed = listing(model.name, bare_name)
        self.reasons = bool(listed.get("supports_reasoning"))
        self.max_output_tokens: int | None = listed.get("max_output_tokens")
        self.price = model.price or listed_price(model.name, bare_name)
        self._settings = {
            "model": model.name,
            "api_base": model.api_base,
            "api_key": model.key,
            "api_version": model.api_version,
            "extra_headers": model.header_values() or None,
            "client": http_handler() if self._provider in _TAKE_HTTP_HANDLER else None,
            # The limiter is the only layer that retries, and the app's litellm callbacks and
            # cache have no business with a judge's calls.
            "max_retries": 0,
            "caching": False,
            "no-log": True,
        }

    def complete(
        self, messages: list[Message], parameters: dict[str, Any], timeout: float
    ) -> Completion:
        with untraced():
            response = self._litellm.completion(
                messages=[dict(message) for message in messages],
                timeout=timeout,
                **self._settings | parameters,
            )
        choice, usage, hidden = response.choices[0], response.usage, response._hidden_params
        tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
        # litellm's figure knows of discounts, such as for a cached prompt.
        cost = None if self.model.price else hidden.get("response_cost")
        return Completion(
            choice.message.content,
            choice.finish_reason,
            getattr(choice.message, "refusal", None)
            or (getattr(choice.message, "provider_specific_fields", None) or {}).get("refusal"),
            choice.message.tool_calls,
            *tokens,
            (cost or (self.price.of(*tokens) if self.price else None)) if any(tokens) else None,
            hidden.get("additional_headers") or {},
            tokens_of(choice),
        )

    def _check_key(self, lacks: Callable[[str], None]) -> None:
        if missing := self._missing_keys():
            keyless = " For a server that takes no key, write `hosted_vllm/NAME`."
            lacks(
                f"The model `{self.model.name}` needs a key, and {quoted(missing, ' or ')} is not "
                "set. Set it, or name another variable with `api_key_env`."
                + (keyless if self.model.api_base else "")
            )

    def _missing_keys(self) -> list[str]:
        model = self.model
        if model.key is not None:
            return [] if model.key else [model.api_key_env or "api_key"]
        signed_in = self._provider == "azure" and not _AZURE_SIGN_IN.isdisjoint(os.environ)
        if signed_in or self._litellm.api_key or self._provider in _NO_KEY_TO_CHECK:
            return []
        wanted = self._litellm.validate_environment(model.name)["missing_keys"]
        return [name for name in wanted if name.endswith(("KEY", "TOKEN"))]


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
