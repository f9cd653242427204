"""Has a model find, in a recorded trace, a field that the trace does not plainly give."""

import re
from dataclasses import replace
from typing import Any

from eval_pipeline.records import ErrorCode, Feedback, Field, Item, RowError, Trace
from eval_pipeline.records.values import shorten, to_text
from eval_pipeline.scorers.judges.judge import Judge
from eval_pipeline.scorers.judges.verdicts import Text, VerdictKind

EXTRACTABLE = {
    Field.INPUTS: "the request that the user made of the application",
    Field.OUTPUTS: "the final answer that the application gave the user",
    Field.CONTEXT: "the text that the application retrieved to base its answer on",
}


class _Extractor(Judge):
    name: str = "extraction"
    field: Field

    @property
    def task(self) -> str:
        return (
            f"Find in {{{{ trace }}}} {EXTRACTABLE[self.field]}. As your verdict, copy it word for "
            "word, adding and changing nothing. If it is not there, your verdict is ABSENT."
        )

    @property
    def verdict(self) -> VerdictKind:
        return Text()


def judge_with_extraction(judge: Judge, arguments: dict[str, Any], trace: Trace) -> list[Feedback]:
    """The Feedback says which fields a model found."""
    missing = [f for f in EXTRACTABLE if judge.wants.get(f) and arguments[f] is None]
    found: dict[str, Any] = {field.value: _extract(judge, field, trace) for field in missing}
    result = judge(**arguments | found)
    said = result if isinstance(result, list) else [result]
    for feedback in said if found else ():
        how = f"(A model extracted the {' and '.join(found)} from the trace.)"
        feedback.rationale = f"{feedback.rationale} {how}"
        feedback.metadata = {**(feedback.metadata or {}), "extracted": found}
    return said


def as_if_extracted(item: Item) -> Item:
    """For the preflight check: a row with a recorded trace lacks nothing that can be extracted."""
    if item.trace and item.trace.is_minimal:
        return item
    return replace(item, inputs="", outputs="", context=[])


def _extract(judge: Judge, field: Field, trace: Trace) -> str:
    steps = [
        {
            "step": span.name,
            "inputs": span.inputs,
            "outputs": span.outputs,
            "attributes": span.attributes,
        }
        | {"events": [event.get("attributes") for event in span.events]}
        for span in trace.spans
    ]
    if field is Field.OUTPUTS and any(span.error for span in trace.spans):
        why = "The trace has no plain answer, and a span in it failed. Nothing was extracted."
        raise RowError(ErrorCode.INVALID_VALUE, why)
    extractor = _Extractor(field=field, model=judge.model, timeout=judge.timeout)
    text = str(extractor.ask({"trace": steps}).value)
    # Otherwise the judge would be grading the model's words, or the prompt's, and not the app's.
    sources = [step | {"inputs": None} for step in steps] if field is Field.OUTPUTS else steps
    if text != "ABSENT" and re.search(r"\w", text) and _bare(text) in _bare(to_text(sources)):
        return text
    raise RowError(
        ErrorCode.INVALID_REPLY,
        f"A model could not find the {field} in the trace, word for word. It said: {shorten(text)}",
    )


def _bare(text: str) -> str:
    """Without white space and escapes, of which JSON within JSON has many."""
    unescaped = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    return re.sub(r"\\+[nrt]?|\s", "", unescaped)
