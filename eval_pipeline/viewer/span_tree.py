"""A trace's spans as the lines of a tree, each with its place in time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eval_pipeline.records import Span
from eval_pipeline.records.traces import in_order_of_time


class Line(NamedTuple):
    span: Span
    depth: int
    seconds: float
    start: float
    width: float
    """Both are shares of the whole trace's time."""


def lines_of(spans: Sequence[Span]) -> list[Line]:
    first = min((span.start_time_ns for span in spans), default=0)
    whole = max(max((span.end_time_ns for span in spans), default=0) - first, 1)
    lines = []
    for span, depth in _walk(sorted(spans, key=in_order_of_time)):
        took = max(span.end_time_ns - span.start_time_ns, 0)
        start = min((span.start_time_ns - first) / whole, 1)
        lines.append(Line(span, depth, took / 1e9, start, took / whole))
    return lines


def _walk(spans: list[Span]) -> Iterator[tuple[Span, int]]:
    """Each span once, also where a recorded trace lacks a parent or has a loop."""
    ids, children, seen = {span.span_id for span in spans}, defaultdict(list), set()
    for span in spans:
        children[span.parent_id].append(span)
    for top in sorted(spans, key=lambda span: span.parent_id in ids):
        waiting = [(top, 0)]
        while waiting:
            span, depth = waiting.pop()
            if id(span) not in seen:
                seen.add(id(span))
                yield span, depth
                waiting += [(each, depth + 1) for each in children.pop(span.span_id, [])[::-1]]
