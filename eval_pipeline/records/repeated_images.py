"""An agent sends its model the same image at each step. Its trace need not hold them all."""

from collections.abc import Sequence
from dataclasses import replace

import orjson

from eval_pipeline.records.images import Image, images_in, labelled, may_hold_images
from eval_pipeline.records.traces import Span, SpanType, Trace
from eval_pipeline.records.values import to_text

_READ_BY_SCORERS = (SpanType.TOOL, SpanType.RETRIEVER)


def without_repeated_images(trace: Trace) -> Sequence[Span]:
    """Its spans, with a label for each image that is elsewhere in them.

    The root, tools and retrievers keep their inputs and outputs whole.
    """
    spans = trace.spans
    is_bare = len(spans) == 1 and not (spans[0].attributes or spans[0].events)
    if is_bare or not may_hold_images(to_text(spans)):
        return spans
    root = trace.root
    whole = {span.span_id for span in spans if span is root or span.span_type in _READ_BY_SCORERS}
    kept = [(span.inputs, span.outputs) for span in spans if span.span_id in whole]
    seen = set(images_in(to_text(kept)))

    def once(image: Image) -> str:
        if image in seen:
            return image.label
        seen.add(image)
        return image.url

    def thinned(span: Span, *fields: str) -> Span:
        texts = {name: to_text([getattr(span, name)]) for name in fields}
        return replace(span, **{n: orjson.loads(labelled(t, once))[0] for n, t in texts.items()})

    firsts = [s if s.span_id in whole else thinned(s, "inputs", "outputs") for s in spans]
    return [thinned(span, "attributes", "events") for span in firsts]
