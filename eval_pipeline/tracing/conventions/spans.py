"""What one span's own attributes say of it."""

from typing import Any

from eval_pipeline.records import ErrorCode, Failure, Span, SpanType
from eval_pipeline.records.secrets import MASK
from eval_pipeline.records.traces import MODEL_CALLS
from eval_pipeline.tracing.conventions.chats import in_events, take_reply, take_request
from eval_pipeline.tracing.conventions.encodings import from_json, structured, unflattened

_UNKNOWN, _TOOL, _RETRIEVER = SpanType.UNKNOWN.value, SpanType.TOOL.value, SpanType.RETRIEVER.value

_NAMED_TYPE = ("mlflow.spanType", "openinference.span.kind")
_OPERATION = ("gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
_TYPE_OF_OPERATION = {
    operation: span_type.value
    for span_type, operations in {
        SpanType.AGENT: ("invoke_agent", "create_agent", "agent"),
        SpanType.CHAIN: ("invoke_workflow", "workflow", "task"),
        SpanType.CHAT_MODEL: ("chat", "generate_content"),
        SpanType.EMBEDDING: ("embeddings", "embedding"),
        SpanType.LLM: ("text_completion", "completion"),
        SpanType.RERANKER: ("rerank",),
        SpanType.RETRIEVER: ("retrieval",),
        SpanType.TOOL: ("execute_tool", "tool"),
    }.items()
    for operation in operations
}
_MODEL = (
    "gen_ai.response.model",
    "llm.model_name",
    "mlflow.llm.model",
    "embedding.model_name",
    "gen_ai.request.model",
)
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_INPUTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.retrieval.query.text",
    "traceloop.entity.input",
    "gcp.vertex.agent.tool_call_args",
    "gcp.vertex.agent.llm_request",
)
_OUTPUTS = (
    "gen_ai.tool.call.result",
    "gen_ai.retrieval.documents",
    "traceloop.entity.output",
    "gcp.vertex.agent.tool_response",
    "gcp.vertex.agent.llm_response",
    "final_result",
)
# Most spans of a service are HTTP and database calls, with none of these.
_TELLING = frozenset(
    {*_NAMED_TYPE, *_OPERATION, *_MODEL, *_INPUTS, *_OUTPUTS, "gen_ai.tool.name"}
    | {"input.value", "output.value", "gen_ai.input.messages", "gen_ai.output.messages"}
    | {"mlflow.traceRequestId", "mlflow.spanInputs", "mlflow.spanOutputs", "gen_ai.system"}
)
_SECRET_HEADERS = frozenset(
    f"http.{header.replace('-', dash)}"
    for dash in "-_"
    for header in (
        "request.header.authorization",
        "request.header.proxy-authorization",
        "request.header.api-key",
        "request.header.x-api-key",
        "request.header.x-goog-api-key",
        "request.header.cookie",
        "response.header.set-cookie",
    )
)


def mask_headers(span: Span) -> None:
    for key in _SECRET_HEADERS.intersection(span.attributes):
        span.attributes[key] = MASK


def fill_span(span: Span) -> None:
    attributes = span.attributes
    mask_headers(span)
    if span.error or "error.type" in attributes:
        span.error = _failure(span)
    if not span.events and attributes.keys().isdisjoint(_TELLING):
        return
    if "mlflow.traceRequestId" in attributes or "mlflow.spanType" in attributes:
        _fill_from_mlflow(span)
    span.model = span.model or _text(attributes, _MODEL)
    if span.span_type == _UNKNOWN:
        span.span_type = _type_of(span)
    if span.span_type == _TOOL:
        span.name = _text(attributes, _TOOL_NAME) or span.name
    if span.inputs is None:
        span.inputs = _take_inputs(span)
    if span.outputs is None:
        span.outputs = _take_outputs(span)


def _fill_from_mlflow(span: Span) -> None:
    """MLflow writes every attribute as JSON, text too."""
    attributes = span.attributes
    if str(attributes.get("mlflow.traceRequestId") or attributes.get("mlflow.spanType"))[:1] == '"':
        for key, value in attributes.items():
            attributes[key] = from_json(value)
        if span.inputs is None:
            span.inputs = attributes.pop("mlflow.spanInputs", None)
        if span.outputs is None:
            span.outputs = attributes.pop("mlflow.spanOutputs", None)


def _type_of(span: Span) -> str:
    attributes = span.attributes
    if (named := _text(attributes, _NAMED_TYPE)) and named.upper() != _UNKNOWN:
        return named.upper()
    if span_type := _TYPE_OF_OPERATION.get(_text(attributes, _OPERATION) or ""):
        return span_type
    if "gen_ai.tool.name" in attributes:
        return _TOOL
    return SpanType.LLM.value if span.model else _UNKNOWN


def _take_inputs(span: Span) -> Any:
    value = _take_value(span.attributes, "input", "mlflow.spanInputs")
    if span.span_type == _TOOL:
        value = structured(value)
    if value is None and _may_chat(span):
        value = take_request(span)
    if value is None:
        value = _take(span.attributes, _INPUTS)
    if value is None and span.events:
        value = in_events(span, "gen_ai.tool.message", "content")
    return value


def _take_outputs(span: Span) -> Any:
    value = _take_value(span.attributes, "output", "mlflow.spanOutputs")
    if span.span_type == _RETRIEVER:
        # The value beside these is often the documents as Python prints them.
        value = _take_documents(span.attributes) or value
    if value is None and _may_chat(span):
        value = take_reply(span)
    if value is None:
        value = _take(span.attributes, _OUTPUTS)
    if value is None and span.events:
        value = in_events(span, "gen_ai.choice", "message")
    return value


def _may_chat(span: Span) -> bool:
    if span.span_type in MODEL_CALLS:
        return True
    has_messages = "gen_ai.input.messages" in span.attributes
    has_messages |= "gen_ai.output.messages" in span.attributes
    return span.span_type != _TOOL and (has_messages or bool(span.events))


def _take_value(attributes: dict[str, Any], side: str, mlflow_key: str) -> Any:
    if (value := attributes.pop(f"{side}.value", None)) is None:
        return structured(attributes.pop(mlflow_key, None))
    match attributes.pop(f"{side}.mime_type", None):
        case "application/json":
            return from_json(value)
        case None:
            return structured(value)
    return value


def _take_documents(attributes: dict[str, Any]) -> list[Any]:
    documents = [e.get("document", e) for e in unflattened(attributes, "retrieval.documents.")]
    for document in documents:
        if isinstance(document, dict) and "metadata" in document:
            document["metadata"] = structured(document["metadata"])
    return documents


def _take(attributes: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in attributes:
            return structured(attributes.pop(key))
    return None


def _text(attributes: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if key in attributes and isinstance(text := attributes[key], str) and text:
            return text
    return None


def _failure(span: Span) -> Failure:
    """An exception event alone is no failure: the code may have dealt with it."""
    known = span.error or Failure(ErrorCode.APP_ERROR.value)
    raised = [event["attributes"] for event in span.events if event["name"] == "exception"]
    said = span.attributes | raised[-1] if raised else span.attributes
    kind = _text(said, ("exception.type", "error.type"))
    message = ": ".join(filter(None, (kind, _text(said, ("exception.message",)))))
    return Failure(
        known.error_code,
        known.error_message or message or None,
        known.stack_trace or _text(said, ("exception.stacktrace",)),
    )
