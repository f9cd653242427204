"""Clients that send nothing: they note each request, and answer from the cache or make it up."""

from contextlib import suppress
from typing import NamedTuple, TypeVar

from eval_pipeline.llm.cache import Entry
from eval_pipeline.llm.client import Answer, Client, InvalidReply, Question, Shared
from eval_pipeline.llm.clients import Clients
from eval_pipeline.llm.endpoint import Completion, Endpoint
from eval_pipeline.llm.images import most_image_tokens, prepare
from eval_pipeline.llm.model import Model, Price
from eval_pipeline.llm.sender import BYTES_PER_TOKEN, Audit, Sender
from eval_pipeline.llm.stand_ins import stand_in
from eval_pipeline.pacing import Limiter
from eval_pipeline.records import ModelCall
from eval_pipeline.records.values import to_json

T = TypeVar("T")

ANSWER_TOKENS = 200
"""What an app's answer is taken to have, until a run has shown it."""
_VERDICT_TOKENS = 100


class Request(NamedTuple):
    key: str
    """Empty for one that is never cached."""
    model: str
    price: Price | None
    input_tokens: int
    output_tokens: int
    is_cached: bool = False


class Rehearsal(Clients):
    def __init__(self, default: Model | None, shared: Shared) -> None:
        super().__init__(default, shared, None)
        self.requests: list[Request] = []
        self.contrary = False
        """Is every other made-up reply, from the first on, the opposite of the usual one?"""

    def price_of(self, model: str) -> Price | None:
        named = (c.endpoint.price for c in self._clients if c.endpoint.model.name == model)
        return next(named, None)

    def _client(self, endpoint: Endpoint, limiter: Limiter) -> Client:
        return _SilentClient(endpoint, limiter, self)


class _SilentClient(Client):
    def __init__(self, endpoint: Endpoint, limiter: Limiter, rehearsal: Rehearsal) -> None:
        super().__init__(endpoint, limiter, rehearsal.shared)
        self._rehearsal = rehearsal
        self.sender = _SilentSender(endpoint, limiter, rehearsal)

    def ask(self, question: Question[T]) -> Answer[T]:
        call, noted = self._request(question), self._rehearsal.requests
        if entry := self._shared.cache.get(call.request_key):
            with suppress(InvalidReply):
                parsed = question.parse(entry.reply)
                noted.append(_as_cached(call, self.endpoint, entry))
                return Answer(parsed, True, entry.probability)
        contrary = self._rehearsal.contrary and sum(not r.is_cached for r in noted) % 2 == 0
        noted.append(_as_request(call, self.endpoint, _VERDICT_TOKENS * question.room))
        # With its key in it, a made-up text leads to no request that another row makes too.
        reply = stand_in(question.schema, call.request_key, contrary=contrary)
        return Answer(question.parse(to_json(reply).decode()), False)


class _SilentSender(Sender):
    def __init__(self, endpoint: Endpoint, limiter: Limiter, rehearsal: Rehearsal) -> None:
        super().__init__(endpoint, limiter, rehearsal.shared.budget, rehearsal.shared.secrets)
        self._rehearsal = rehearsal

    def send(
        self, request: ModelCall, timeout: float, audit: Audit
    ) -> tuple[ModelCall, Completion]:
        self._rehearsal.requests.append(_as_request(request, self.endpoint, ANSWER_TOKENS))
        return request, Completion("", "stop", None, None, 0, 0, None, {})


def _as_request(call: ModelCall, endpoint: Endpoint, usual_reply: int) -> Request:
    prompt = prepare(call.messages)
    sent = len(prompt.text.encode()) // BYTES_PER_TOKEN
    sent += prompt.image_count * most_image_tokens(call.model)
    reply = min(usual_reply, call.parameters.get("max_tokens") or usual_reply)
    return Request(call.request_key, call.model, endpoint.price, sent, reply)


def _as_cached(call: ModelCall, endpoint: Endpoint, entry: Entry) -> Request:
    tokens = entry.input_tokens, entry.output_tokens
    return Request(call.request_key, call.model, endpoint.price, *tokens, is_cached=True)
