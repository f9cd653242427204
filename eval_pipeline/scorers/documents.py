"""The documents that an app retrieved: from a row's `context`, or its trace's retrievers."""

from typing import Any, NamedTuple

from eval_pipeline.records import ErrorCode, RowError, Span, SpanType, Trace
from eval_pipeline.records.problems import quoted

_TEXT_KEYS = ("content", "page_content", "text")
_LIST_KEYS = ("documents", "docs", "results", "chunks", "nodes")


class Document(NamedTuple):
    text: Any
    doc_uri: str | None


def texts_in(context: list[Any] | None, trace: Trace | None) -> list[Any] | None:
    """The row's own, or else all that the trace's retrievers found."""
    if context is not None:
        return [_text_of(each) for each in (context if isinstance(context, list) else [context])]
    retrievers = _retrievers(trace) if trace else []
    return [text for span in retrievers for text in _retrieved(span)] if retrievers else None


def documents_in(context: list[Any] | None, trace: Trace | None) -> list[Document] | None:
    texts = texts_in(context, trace)
    return None if texts is None else [Document(text, None) for text in texts]


def _retrievers(trace: Trace) -> list[Span]:
    """Not those within one that recorded its result: it chose among their documents."""
    retrievers = trace.search_spans(span_type=SpanType.RETRIEVER)
    if len(retrievers) < 2:
        return retrievers
    parents = {span.span_id: span.parent_id for span in trace.spans}
    choosers = {span.span_id for span in retrievers if span.outputs is not None}

    def is_outermost(span: Span) -> bool:
        above, parent = set(), span.parent_id
        while parent in parents and parent not in above:
            above.add(parent)
            parent = parents[parent]
        return span.span_id in above or choosers.isdisjoint(above)

    return list(filter(is_outermost, retrievers))


def _retrieved(span: Span) -> list[Any]:
    found = span.outputs
    if isinstance(found, dict) and found.keys().isdisjoint(_TEXT_KEYS):
        found = next((found[key] for key in _LIST_KEYS if key in found), found)
    documents = found if isinstance(found, list) else [found]
    texts = [_text_of(document) for document in documents if document is not None]
    for text in texts:
        if isinstance(text, dict):
            raise RowError(
                ErrorCode.INVALID_VALUE,
                f"A document of the retriever `{span.name}` has no text: its keys are "
                f"{quoted(map(str, text)) or 'none'}. Put the text under "
                f"{quoted(_TEXT_KEYS, ' or ')}, or give the row a `context`.",
            )
    return texts


def _text_of(document: Any) -> Any:
    match document:
        case [dict() | str() as scored, float()] | {"node": dict(scored)}:
            return _text_of(scored)
        case dict():
            return next((document[k] for k in _TEXT_KEYS if document.get(k) is not None), document)
    return document
