"""A model provider on loopback that speaks OpenAI's chat protocol.

It has a quota, latency and faults, and counts what it answered, throttled and was asked twice.
Tests run it in a thread and script its answers; benchmarks run it in a process of its own.
"""

import asyncio
import json
import math
import random
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

WRONG = "WRONG-ANSWER"
"""The default script says no to any request that holds this text."""


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def text(self):
        contents = (message.get("content") for message in self.body["messages"])
        return "\n".join(c if isinstance(c, str) else json.dumps(c) for c in contents)

    @property
    def schema(self):
        return self.body["response_format"]["json_schema"]["schema"]


@dataclass
class Reply:
    content: str | None = None
    finish_reason: str = "stop"
    delay: float = 0.0
    counts_tokens: bool = True
    message: dict = field(default_factory=dict)
    """More fields of the assistant's message, such as `tool_calls` or `refusal`."""
    logprobs: list | None = None
    """Each token's text and log probability. They are sent only if they were asked for."""


@dataclass
class Failure:
    status: int
    message: str = "Something went wrong."
    code: str | None = None
    headers: dict = field(default_factory=dict)


def verdict(value, rationale="It follows from the data.", **reply):
    return Reply(json.dumps({"rationale": rationale, "verdict": value}), **reply)


def first_allowed(request):
    """A script that fills any schema with the first value that it allows."""
    if "response_format" not in request.body:
        return Reply("It is on its way.")
    return Reply(json.dumps(_first_value(request.schema)))


def _first_value(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {key: _first_value(each) for key, each in schema["properties"].items()}
    if schema["type"] == "array":
        return [_first_value(schema["items"])]
    return {"string": "Some words.", "boolean": True}.get(schema["type"], schema.get("minimum", 0))


def no_to_wrong_answers(request):
    return verdict("no" if WRONG in request.text else "yes")


@dataclass
class FakeProvider:
    script: Callable[[Request], Reply | Failure] = no_to_wrong_answers
    latency: float = 0.0
    """The median, in seconds, of a log-normal latency."""
    rps: float | None = None
    """The quota. Its bucket holds one second of it."""
    quota_headers: bool = False
    retry_after: float | None = None
    fault_rate: float = 0.0
    """The share of requests that get a 500 or a 529."""
    keep_requests: bool = True

    def __post_init__(self):
        self.requests = []
        self.counts = Counter()
        self._answered = set()
        self._random = random.Random(0)
        self._tokens = max(self.rps or 0, 1)
        self._filled_at = time.monotonic()
        self._first_request_at = self._last_answer_at = None
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/v1"

    def model(self, name="openai/gpt-4o-mini", **settings):
        """This provider as a `judge_model`."""
        return {"name": name, "api_base": self.url, **settings}

    def stats(self):
        busy = self._last_answer_at - self._first_request_at if self._last_answer_at else 0.0
        names = ("requests", "answered", "throttled", "failed", "asked_twice")
        return {name: self.counts[name] for name in names} | {"busy_seconds": busy}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*chat/completions}", self._chat)
        app.router.add_get("/stats", self._stats)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True
        )
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(
            web.SockSite(self._runner, self._socket, backlog=2048).start()
        )
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stats(self, _):
        return web.json_response(self.stats())

    async def _chat(self, http):
        raw = await http.read()
        request = Request(json.loads(raw), {k.lower(): v for k, v in http.headers.items()})
        self._first_request_at = self._first_request_at or time.monotonic()
        self.counts["requests"] += 1
        if self.keep_requests:
            self.requests.append(request)

        if not self._take_from_quota():
            self.counts["throttled"] += 1
            wait = {"retry-after": f"{self.retry_after:g}"} if self.retry_after else {}
            return self._error(Failure(429, "Rate limit reached.", "rate_limit_exceeded", wait))
        if self.latency:
            await asyncio.sleep(self._random.lognormvariate(math.log(self.latency), 0.25))
        if self._random.random() < self.fault_rate:
            reply = Failure(self._random.choice([500, 529]), "The server is overloaded.")
        else:
            reply = self.script(request)
        if isinstance(reply, Failure):
            self.counts["failed"] += 1
            return self._error(reply)

        if reply.delay:
            await asyncio.sleep(reply.delay)
        self.counts["answered"] += 1
        self.counts["asked_twice"] += hash(raw) in self._answered
        self._answered.add(hash(raw))
        self._last_answer_at = time.monotonic()
        return web.json_response(_completion(request, reply), headers=self._quota_headers())

    def _take_from_quota(self):
        if self.rps is None:
            return True
        now = time.monotonic()
        self._tokens = min(max(self.rps, 1), self._tokens + (now - self._filled_at) * self.rps)
        self._filled_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True

    def _quota_headers(self):
        if not (self.quota_headers and self.rps):
            return {}
        return {
            "x-ratelimit-limit-requests": str(round(self.rps * 60)),
            "x-ratelimit-remaining-requests": str(int(self._tokens)),
            "x-ratelimit-reset-requests": f"{round(max(0, 1 - self._tokens) / self.rps * 1000)}ms",
        }

    def _error(self, failure):
        error = {"message": failure.message, "type": failure.code, "code": failure.code}
        headers = self._quota_headers() | failure.headers
        return web.json_response({"error": error}, status=failure.status, headers=headers)


def _logprobs(tokens):
    return tokens and {
        "content": [
            {"token": text, "logprob": logprob, "bytes": list(text.encode()), "top_logprobs": []}
            for text, logprob in tokens
        ]
    }


def _completion(request, reply):
    prompt_tokens, completion_tokens = len(request.text) // 4, len(reply.content or "") // 4
    return {
        "id": "chatcmpl-loopback",
        "object": "chat.completion",
        "created": 1,
        "model": request.body["model"],
        "choices": [
            {
                "index": 0,
                "finish_reason": reply.finish_reason,
                "message": {"role": "assistant", "content": reply.content, **reply.message},
                "logprobs": _logprobs(reply.logprobs) if request.body.get("logprobs") else None,
            }
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        }
        if reply.counts_tokens
        else None,
    }
