"""Asks one model a question until the reply is usable, and remembers that reply."""

import hashlib
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from eval_pipeline.llm.cache import Entry, ReplyCache
from eval_pipeline.llm.endpoint import Endpoint
from eval_pipeline.llm.probabilities import probability_of
from eval_pipeline.llm.sender import Audit, Sender
from eval_pipeline.pacing import Budget, Limiter, current_watch
from eval_pipeline.records import ErrorCode, ModelCall, RowError, Secrets
from eval_pipeline.records.messages import Message
from eval_pipeline.records.values import to_json

T = TypeVar("T")

_TEMPERATURE = 0.1
_MAX_TOKENS = 512
_MORE_ROOM = 8


class InvalidReply(ValueError):
    """Raised by a question's parser. Its text tells the model what was wrong."""


@dataclass(frozen=True)
class Question(Generic[T]):
    messages: list[Message]
    schema: dict[str, Any]
    parse: Callable[[str], T]
    parameters: dict[str, Any]
    timeout: float
    repeat: int = 0
    audit: Audit = lambda call: None
    room: int = 1
    """The reply may be so many times as long as usual."""
    weighed: re.Pattern[bytes] | None = None
    """Its group is the part of the reply whose probability is wanted."""


class Answer(NamedTuple, Generic[T]):
    parsed: T
    cache_hit: bool
    probability: float | None = None
    """Of the `weighed` part, if the provider gave its tokens' probabilities."""


@dataclass
class Shared:
    """What all the models of a run have in common."""

    cache: ReplyCache
    budget: Budget
    secrets: Secrets
    unaudited: dict[str, Entry] = field(default_factory=dict)
    """Replies that this run paid for just before it was killed, and has no record of yet."""


class Client:
    def __init__(self, endpoint: Endpoint, limiter: Limiter, shared: Shared) -> None:
        self.endpoint, self.limiter, self._shared = endpoint, limiter, shared
        self.sender = Sender(endpoint, limiter, shared.budget, shared.secrets)
        self._room_needed = 0
        """What a reply that was cut off got next. Later calls begin with it, and are paid once."""

    def ask(self, question: Question[T]) -> Answer[T]:
        """Raises RowError."""
        request = self._request(question)
        cache = self._shared.cache
        with ExitStack() as claim, current_watch().paused(on_expiry=claim.close):
            cache.claim(request.request_key)
            claim.callback(cache.release, request.request_key)
            if entry := cache.get(request.request_key):
                try:
                    return self._from_cache(question, request, entry)
                except InvalidReply:
                    pass  # Our reading of replies has become stricter since it was cached.
            return self._from_model(question, request)

    def _request(self, question: Question[T]) -> ModelCall:
        endpoint, model = self.endpoint, self.endpoint.model
        schema = {"name": "judgement", "strict": True, "schema": question.schema}
        parameters = {
            "temperature": _TEMPERATURE,
            "max_tokens": self._usual_room(question),
            "response_format": {"type": "json_schema", "json_schema": schema},
            "logprobs": True if question.weighed else None,
            **model.parameters,
            **question.parameters,
        }
        parameters = {name: value for name, value in parameters.items() if value is not None}
        whole = [endpoint.identity, question.messages, parameters, question.repeat]
        key = hashlib.sha256(to_json(whole, sort_keys=True)).hexdigest()
        return ModelCall(model.name, endpoint.url, key, question.messages, parameters)

    def _from_cache(self, question: Question[T], request: ModelCall, entry: Entry) -> Answer[T]:
        parsed = question.parse(entry.reply)
        recorded = entry._asdict()
        probability = recorded.pop("probability")
        call = replace(request, parsed=parsed, **recorded)
        if not self._shared.unaudited.pop(request.request_key, None):
            call.cache_hit, call.saved, call.cost, call.charged = True, entry.cost, 0.0, 0.0
        question.audit(call)
        return Answer(parsed, True, probability)

    def _from_model(self, question: Question[T], request: ModelCall) -> Answer[T]:
        if request.parameters.get("max_tokens") == self._usual_room(question) < self._room_needed:
            request = _with_room(request, self._room_needed)
        for _ in range(2):
            call, completion = self.sender.send(request, question.timeout, question.audit)
            reply, cut_off = completion.text or "", completion.finish_reason == "length"
            try:
                if completion.refusal or completion.finish_reason == "content_filter":
                    call.error = completion.refusal or "The provider's content filter stopped it."
                    raise RowError(ErrorCode.CONTENT_FILTERED, f"No verdict. {call.error}")
                if cut_off:
                    raise InvalidReply("it was cut off at the token limit")
                call.parsed = parsed = question.parse(reply)
                part = question.weighed
                probability = probability_of(part, reply, completion.tokens) if part else None
                usage = call.input_tokens, call.output_tokens, call.cost, call.charged
                self._shared.cache.put(request.request_key, Entry(reply, *usage, probability))
                return Answer(parsed, False, probability)
            except InvalidReply as fault:
                call.error = str(fault)
                request = self._asked_again(request, reply, fault, cut_off)
            finally:
                question.audit(call)
        raise RowError(
            ErrorCode.INVALID_REPLY,
            f"The reply, asked for twice, is unusable: {call.error}. {reply}",
        )

    def _asked_again(
        self, request: ModelCall, reply: str, fault: InvalidReply, cut_off: bool
    ) -> ModelCall:
        if cut_off:
            room = self._within_limit(
                _MORE_ROOM * request.parameters.get("max_tokens", _MAX_TOKENS)
            )
            self._room_needed = max(self._room_needed, room)
            return _with_room(request, room)
        correction = f"That reply cannot be used: {fault}. Send the JSON object alone."
        turns = [
            {"role": "assistant", "content": reply.strip() or "(nothing)"},
            {"role": "user", "content": correction},
        ]
        return replace(request, messages=[*request.messages, *turns])

    def _usual_room(self, question: Question[T]) -> int:
        for_thinking = _MORE_ROOM - 1 if self.endpoint.reasons else 0
        return self._within_limit(_MAX_TOKENS * (question.room + for_thinking))

    def _within_limit(self, tokens: int) -> int:
        return min(tokens, self.endpoint.max_output_tokens or tokens)


def _with_room(request: ModelCall, tokens: int) -> ModelCall:
    return replace(request, parameters=request.parameters | {"max_tokens": tokens})
