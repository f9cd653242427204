"""Reads what instrumentation libraries write on spans: GenAI, OpenInference and MLflow."""

from typing import Any

from eval_pipeline.records import Trace
from eval_pipeline.tracing.conventions.exchange import fill_root
from eval_pipeline.tracing.conventions.spans import fill_span
from eval_pipeline.tracing.conventions.usage import fill_usage

_SESSION = (
    "session.id",
    "mlflow.trace.session",
    "gen_ai.conversation.id",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
    "gcp.vertex.agent.session_id",
)
_USER = (
    "user.id",
    "mlflow.trace.user",
    "enduser.id",
    "langfuse.user.id",
    "traceloop.association.properties.user_id",
)
_TENANT = ("tenant", "tenant_id", "tenant.id")
_LABELS = frozenset(_SESSION + _USER + _TENANT)


def interpret(trace: Trace) -> None:
    """Fill in what the attributes and events say, and the spans themselves do not yet.

    An attribute that becomes a span's inputs or outputs is removed, so that it is stored once.
    """
    if not trace.spans:
        return
    for span in trace.spans:
        fill_span(span)
    fill_usage(trace.spans)
    fill_root(trace)
    places = [trace.metadata, *(span.attributes for span in trace.spans)]
    if places := [place for place in places if not place.keys().isdisjoint(_LABELS)]:
        trace.session_id = trace.session_id or _label(places, _SESSION)
        trace.user_id = trace.user_id or _label(places, _USER)
        if trace.metadata.keys().isdisjoint(_TENANT) and (tenant := _label(places, _TENANT)):
            trace.metadata = trace.metadata | {"tenant": tenant}


def _label(places: list[dict[str, Any]], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        for place in places:
            if key in place and place[key] not in (None, ""):
                return str(place[key])
    return None


__all__ = ["interpret"]
