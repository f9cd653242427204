"""Fills a store with two versions of a shop's support bot, as scored by a scripted judge.

python -m eval_pipeline_tests.viewer.showcase STORE
"""

import io
import re
import sys
import time
from typing import NamedTuple

from PIL import Image, ImageDraw

from eval_pipeline import Result, evaluate, scorer, trace
from eval_pipeline.scorers import Correctness, Rubric
from eval_pipeline_tests.fake_provider import Failure, FakeProvider, verdict


class Case(NamedTuple):
    topic: str
    question: str
    policy: str
    mistake: str | None = None
    """What the second version says in place of the policy."""


CASES = {
    "return-window": Case(
        "returns",
        "How long do I have to return a jacket?",
        "You can return it within 30 days of delivery, and the postage is free.",
        "You can return it within 14 days of purchase, and the postage is free.",
    ),
    "refund-time": Case(
        "billing",
        "When will I get my refund?",
        "Refunds reach your card 3 to 5 working days after we get the parcel.",
        "Refunds reach your card at once after we get the parcel.",
    ),
    "double-charge": Case(
        "billing",
        "I was charged twice. What now?",
        "The second charge is a hold, and your bank lifts it within a week.",
        "The second charge is final, and your bank cannot lift it.",
    ),
    "invoice": Case("billing", "Can I have an invoice?", "Invoices are under Orders, as PDF."),
    "gift-card": Case("billing", "Do gift cards expire?", "Gift cards last for five years."),
    "express": Case("shipping", "How fast is express?", "Express arrives the next working day."),
    "norway": Case("shipping", "Do you ship to Norway?", "We ship to Norway, with duties paid."),
    "address": Case("shipping", "Can I change my address?", "You can until the parcel is packed."),
    "tracking": Case("shipping", "Where is order 4417?", "The link in your email tracks it."),
    "sale-items": Case("returns", "Can I return sale items?", "Sale items can be returned too."),
    "cracked-mug": Case("returns", "My mug came like this.", "We replace broken goods for free."),
    "password": Case("account", "I forgot my password.", "Choose Reset on the sign-in page."),
    "close-account": Case("account", "How do I close my account?", "Close it under Settings."),
    "exchange-1": Case("returns", "My boots are too small.", "You can swap them for free."),
    "exchange-2": Case("returns", "How long does that take?", "A swap takes about a week."),
}
_BY_QUESTION = {case.question: case for case in CASES.values()}
_CRASHES, _UNJUDGED, _MENDED = (CASES[id_] for id_ in ("tracking", "gift-card", "norway"))
_GREETING, _EVASION = "Thanks for asking.", "Please look at our website."


class Showcase(NamedTuple):
    baseline: Result
    candidate: Result
    """It fails: three wrong answers and a crash. The judge fails on one more row."""


def showcase(store=None):
    """The judge is gone once this returns. OPENAI_API_KEY must be set, to anything."""
    with FakeProvider(judge) as provider:
        return Showcase(*(run_version(version, provider, store) for version in (1, 2)))


def run_version(version, provider, store=None):
    quality = Rubric(
        "quality",
        dimensions=[
            {"name": "polite", "description": "The answer is polite."},
            {"name": "grounded", "description": "Does it keep to policy?", "score_range": (1, 5)},
        ],
    )
    return evaluate(
        [_row(id_, case) for id_, case in CASES.items()],
        [Correctness(), quality, cites_policy],
        _bot(version),
        model_id=f"support-bot-v{version}",
        judge_model=provider.model(),
        gates=["correctness/mean >= 0.8", "quality/mean >= 0.7"],
        name="support_bot",
        store=store,
        progress=False,
    )


@scorer
def cites_policy(outputs):
    return "[policy]" in outputs


def judge(request):
    """A script for a FakeProvider."""
    case = next((c for c in CASES.values() if c.question in request.text), None)
    if case is None:
        return verdict("no", "The request is not one that the policy covers.")
    text = request.text.replace("\\n", "\n")  # With an image, it is JSON.
    answer = "".join(re.findall(r"<outputs>\n(.*?)\n</outputs>", text, re.DOTALL)[-1:])
    is_right = case.policy in answer
    claim = answer.removeprefix(_GREETING).removesuffix("[policy]").strip()
    if "polite" in str(request.schema):
        keeps = "repeats the policy faithfully" if is_right else "departs from the policy"
        found = {
            "polite": _finding([_GREETING], "It opens with thanks, and stays courteous.", "yes"),
            "grounded": _finding([claim, case.policy], f"It {keeps}.", 5 if is_right else 1),
        }
        return verdict(found, f"The answer is courteous, and {keeps}.")
    if case is _UNJUDGED:
        return Failure(400, "The response was withheld by the content filter.", "content_filter")
    if is_right:
        return verdict("yes", f'The answer says "{claim}", which is what was expected.')
    return verdict(
        "no",
        f'The expected answer is "{case.policy}" The response says instead "{claim}" '
        "A customer who relied on it would be misled.",
    )


def _finding(quotes, reasons, score):
    return {"evidence": list(dict.fromkeys(quotes)), "reasons": reasons, "score": score}


def _row(id_, case):
    row = {
        "id": id_,
        "inputs": {"question": case.question},
        "expectations": {"expected_response": case.policy},
        "tags": {"topic": case.topic},
    }
    if id_ == "cracked-mug":
        row["inputs"]["photo"] = _photo()
    return row | ({"session_id": "exchange"} if id_.startswith("exchange") else {})


def _bot(version):
    @trace(span_type="RETRIEVER")
    def search_policies(query):
        time.sleep(0.004)
        texts = (_BY_QUESTION[query].policy, "Support answers from 8 to 18 on working days.")
        return [{"page_content": text} for text in texts]

    @trace(span_type="TOOL")
    def look_up_customer(question):
        time.sleep(0.002)
        if version == 2 and question == _CRASHES.question:
            raise ConnectionError("The order service closed the connection.")
        return {"plan": "plus", "orders": 3}

    @trace(span_type="LLM")
    def write_answer(question):
        time.sleep(0.01)
        case = _BY_QUESTION[question]
        if version == 1 and case is _MENDED:
            return _EVASION
        return f"{_GREETING} {(version == 2 and case.mistake) or case.policy} [policy]"

    @trace(span_type="CHAIN")
    def gather_facts(question):
        return search_policies(question), look_up_customer(question)

    def answer(question, photo=None):
        gather_facts(question)
        return write_answer(question)

    return answer


def _photo():
    picture, file = Image.new("RGB", (320, 200), "#e9e2d6"), io.BytesIO()
    pen = ImageDraw.Draw(picture)
    pen.ellipse((180, 70, 245, 140), outline="#39688f", width=12)
    pen.rounded_rectangle((95, 40, 205, 170), 14, fill="#39688f")
    pen.line([(150, 40), (138, 78), (160, 100), (144, 138)], fill="white", width=3)
    picture.save(file, "PNG")
    return file.getvalue()


if __name__ == "__main__":
    print(*showcase(sys.argv[1]), sep="\n")
