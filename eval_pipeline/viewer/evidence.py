"""The passages that a judge quoted, and where they stand."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eval_pipeline.records import Feedback
from eval_pipeline.scorers.rubrics.evidence import Finder, texts_of
from eval_pipeline.viewer.room import Stretch


class Quote(NamedTuple):
    text: str
    field: str | None
    """None if the judge made it up."""
    stretch: Stretch = (0, 0)


def quotes_of(feedback: Feedback) -> Iterator[Quote]:
    """Any scorer may write metadata, so what has another form is passed over."""
    match feedback.metadata:
        case {"evidence": list(evidence)}:
            for each in evidence:
                match each:
                    case {"quote": str(text), "field": str(at), "start": int(a), "end": int(b)}:
                        yield Quote(text, at, (a, b))
                    case {"quote": str(text), "found": False}:
                        yield Quote(text, None)


def stretches_in(text: str, quotes: Iterable[Quote]) -> Iterator[Stretch]:
    """Offsets are into what the judge was sent, of which this text may be only a part."""
    for quote in quotes:
        start, end = quote.stretch
        if text[start:end] == quote.text:
            yield start, end
        elif quote.text.strip():
            found = Finder(()).locate(quote.text, texts_of({"text": text}))
            if found["found"]:
                yield found["start"], found["end"]
