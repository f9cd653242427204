"""Judges that hold an answer against the one that was expected."""

import re
from decimal import Decimal
from typing import Any

from eval_pipeline.records import Feedback, Field, Source, SourceType
from eval_pipeline.records.messages import answer_in
from eval_pipeline.records.values import shorten, to_text
from eval_pipeline.scorers.judges import Judge

# With a leading zero it may be a code, and with a comma it depends on the language.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_FLOAT_ROUNDING = Decimal("1e-15")


class Correctness(Judge):
    """Does the answer agree with what was expected?

    It may say more. Where it must say no more and no less, use Equivalence, and for rules of
    style, Guidelines.
    """

    name: str = "correctness"
    needs = (Field.INPUTS, Field.OUTPUTS, Field.EXPECTATIONS)
    expects = ("expected_response", "expected_facts")
    question = (
        "Decide whether the answer in {{ outputs }} to the request in {{ inputs }} is correct, "
        "taking {{ expectations }} as the truth. Say yes if the answer conveys the substance of "
        "the expected response and every expected fact, and contradicts none of them. Different "
        "wording and harmless extra detail do not matter. Otherwise say no."
    )


class Equivalence(Judge):
    """Does the answer mean the same as the expected response, no more and no less?

    Where extra detail is welcome, use Correctness. The same text passes, and a different plain
    number fails, without a call. For numbers that need only be close, use NumericMatch.
    """

    name: str = "equivalence"
    needs = (Field.OUTPUTS, Field.EXPECTATIONS)
    may_use = (Field.INPUTS,)
    expects = ("expected_response",)
    question = (
        "Decide whether the answer in {{ outputs }} and the expected response in "
        "{{ expectations }} mean the same, so that either could stand in for the other. Wording, "
        "layout, courtesies, the order of things that have no order, and the way in which a "
        "number, date or unit is written do not matter. A name, quantity, condition, negation or "
        "degree of certainty that differs does matter, as does a claim of substance that only one "
        "of them makes. Do not judge which is true or better. Say yes if they mean the same, and "
        "no if they do not."
    )

    def judge(self, material: dict[str, Any]) -> Feedback:
        pair = material[Field.OUTPUTS], material[Field.EXPECTATIONS]["expected_response"]
        given, expected = (answer_in(each) for each in pair)
        if (same := _plainly_same(given, expected)) is None:
            return self.ask(material)
        why = f"The answer is {shorten(given, 60)}, and {shorten(expected, 60)} was expected."
        source = Source(SourceType.CODE.value, self.name)
        return Feedback(self.name, "yes" if same else "no", why, source=source)


def _plainly_same(given: Any, expected: Any) -> bool | None:
    """None where it takes a reader to tell."""
    texts = [to_text(each).strip() for each in (given, expected)]
    if texts[0] == texts[1]:
        return True
    if not all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return None
    first, second = map(Decimal, texts)
    is_whole = all(each == each.to_integral_value() for each in (first, second))
    if abs(first - second) > (0 if is_whole else abs(second) * _FLOAT_ROUNDING):
        return False
    # As texts, 3.10 and 3.1 may be two versions.
    return None if isinstance(given, str) and isinstance(expected, str) else True
