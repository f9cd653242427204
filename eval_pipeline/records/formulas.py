"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text."""

import re

# Text that has such an apostrophe already gets one more, so that taking one off is exact.
_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[=+\-@])")


def is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text))


def guarded(text: str) -> str:
    return f"'{text}" if is_formula(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and is_formula(text) else text
