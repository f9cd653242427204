"""A notebook asks an object for its own HTML, but drawing is the business of a layer above."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    draw: ClassVar[Callable[[Any], str]]
    """Given by `reports`."""

    def _repr_html_(self) -> str:
        return Displayed.draw(self)
