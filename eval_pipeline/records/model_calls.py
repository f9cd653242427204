"""The audit record of one request to a model, and the sum of a run's."""

from dataclasses import dataclass
from typing import Any

from eval_pipeline.records.messages import Message


@dataclass(slots=True)
class ModelCall:
    model: str
    endpoint: str | None
    request_key: str
    messages: list[Message]
    parameters: dict[str, Any]
    reply: str | None = None
    finish_reason: str | None = None
    parsed: Any = None
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars, or None for a model with no known price."""
    charged: float = 0.0
    """What counts toward the cap: its cost, or its worst case where that cannot be known."""
    latency_ms: float = 0.0
    cache_hit: bool = False
    saved: float | None = 0.0
    """What a reply from the cache cost when it was first paid for."""


@dataclass(slots=True)
class Usage:
    calls: int = 0
    """Those that the model answered."""
    failed_calls: int = 0
    """Those that were throttled, refused or given up."""
    cache_hits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    def add(self, call: ModelCall) -> None:
        if call.reply is None:
            self.failed_calls += 1
            return
        if call.cache_hit:
            self.cache_hits += 1
            return
        self.calls += 1
        self.input_tokens += call.input_tokens
        self.output_tokens += call.output_tokens
        self.cost = None if self.cost is None or call.cost is None else self.cost + call.cost
