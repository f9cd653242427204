"""Fits users' values, which may be of any size, on a page."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from eval_pipeline.records.images import Image, pieces
from eval_pipeline.scorers.judges.prompt import render

T = TypeVar("T")
Stretch = tuple[int, int]

_AT_LEAST = 200


class Piece(NamedTuple):
    kind: Literal["text", "mark", "image", "cut"]
    content: str
    """An image's is a data URL, made from bytes that were found to be one."""


@dataclass
class Room:
    """What is left of a page. Texts get shorter once it is used up, so ask for the chief first."""

    characters: int = 300_000
    for_a_text: int = 8_000
    for_a_list: int = 200
    image_bytes: int = 4_000_000
    has_cut: bool = False

    @classmethod
    def unbounded(cls) -> "Room":
        return cls(sys.maxsize, sys.maxsize, sys.maxsize, sys.maxsize)

    def show(self, value: Any, marked: Iterable[Stretch] = ()) -> list[Piece]:
        """Offsets are into the text that `render` makes of the value."""
        stretches, shown, at = sorted(marked), [], 0
        text = render(value)
        allowed = left = min(self.for_a_text, max(self.characters, _AT_LEAST))
        lost = 0
        for piece in pieces(text):
            if isinstance(piece, Image):
                shown.append(self._image(piece))
                continue
            at, kept = text.index(piece, at), piece[:left]
            shown += _marked(kept, [(start - at, end - at) for start, end in stretches])
            at, left, lost = at + len(piece), left - len(kept), lost + len(piece) - len(kept)
        self.characters -= allowed - left
        return [*shown, self._cut(f"{lost:,} more characters")] if lost else shown

    def first(self, entries: Sequence[T]) -> tuple[Sequence[T], int]:
        """Those that fit, and how many do not."""
        lost = max(0, len(entries) - self.for_a_list)
        self.has_cut |= bool(lost)
        return entries[: self.for_a_list], lost

    def _image(self, image: Image) -> Piece:
        if len(image.data) > self.image_bytes:
            return self._cut(image.label)
        self.image_bytes -= len(image.data)
        return Piece("image", image.url)

    def _cut(self, what: str) -> Piece:
        self.has_cut = True
        return Piece("cut", what)


def _marked(text: str, stretches: list[Stretch]) -> Iterator[Piece]:
    done = 0
    for start, end in stretches:
        start = max(start, done)
        if start < min(end, len(text)):
            yield Piece("text", text[done:start])
            yield Piece("mark", text[start:end])
            done = end
    yield Piece("text", text[done:])
