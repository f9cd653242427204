"""How likely a model held one part of its reply to be."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple


class Token(NamedTuple):
    text: bytes
    """A token may end in the middle of a character."""
    log_probability: float


def tokens_of(choice: Any) -> list[Token]:
    """Empty where the provider gave none."""
    given = getattr(getattr(choice, "logprobs", None), "content", None) or ()
    return [Token(bytes(each.bytes or each.token.encode()), each.logprob) for each in given]


def probability_of(part: re.Pattern[bytes], reply: str, tokens: Sequence[Token]) -> float | None:
    """Of the tokens that spell the pattern's group, in its last match. None if they do not."""
    spelt = list(part.finditer(b"".join(token.text for token in tokens)))
    written = part.findall(reply.encode(errors="replace"))
    if not (spelt and written and spelt[-1][1] == written[-1]):
        return None
    (first, last), end, total = spelt[-1].span(1), 0, 0.0
    for token in tokens:
        start, end = end, end + len(token.text)
        if start < last and end > first:
            total += token.log_probability
    return None if math.isnan(total) else math.exp(min(total, 0.0))
