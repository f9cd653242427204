"""The lines of each format of training data. Chats and preferences are as OpenAI takes them."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from eval_pipeline.datasets.identity import id_of
from eval_pipeline.engine import Result
from eval_pipeline.records.messages import Message
from eval_pipeline.records.values import to_text
from eval_pipeline.review.feeding_back.answers import (
    CORRECTION,
    CRASHED,
    NO_TEXT,
    UNKNOWN,
    Answer,
    prompt_of,
    said,
    text_of,
    without_system,
)
from eval_pipeline.review.feeding_back.overlap import requests_in
from eval_pipeline.review.feeding_back.ratings import Ratings
from eval_pipeline.scorers.judges.preference import SIDES
from eval_pipeline.store import read_groups

LEAST_WEIGHT = 0.3
_NO_PREFERENCE = "no preference"


class Example(NamedTuple):
    line: dict[str, Any]
    requests: list[int]
    source: str


def chats(answers: Iterable[Answer], left_out: Counter[str]) -> Iterator[Example]:
    for answer in answers:
        if answer.fails or answer.is_unchecked:
            left_out["failing" if answer.fails else UNKNOWN] += 1
            continue
        # An earlier answer may have failed. One that passed is the target of a line of its own.
        prompt = [m | {"weight": 0} if m["role"] == "assistant" else m for m in answer.prompt]
        yield Example({"messages": [*prompt, said(answer.text)]}, answer.requests, answer.source)


def weighted(answers: Iterable[Answer], _: Counter[str]) -> Iterator[Example]:
    for answer in answers:
        weight = max(LEAST_WEIGHT, answer.reward)
        line = {"input": _transcript(answer.prompt), "target": answer.text, "weight": weight}
        yield Example(line | {"source": answer.source}, answer.requests, answer.source)


def preferences(answers: Iterable[Answer], left_out: Counter[str]) -> Iterator[Example]:
    """Each correction over what it replaced, and each item's best answer over its worst."""
    rivals: dict[str, list[tuple[bool, float, int]]] = {}
    # A rival may come a whole run later, so the texts wait on disk.
    with TemporaryFile() as waiting:
        for answer in answers:
            if answer.source == CORRECTION:
                yield from _pair(answer, answer.replaces, left_out)
                continue
            key = id_of([answer.item_id, without_system(answer.prompt)])
            rivals.setdefault(key, []).append((not answer.fails, answer.reward, waiting.tell()))
            pickle.dump(answer, waiting)

        def read(offset: int) -> Any:
            waiting.seek(offset)
            return pickle.load(waiting)

        for ranks in rivals.values():
            (_, high, best), (_, low, worst) = max(ranks), min(ranks, key=lambda rank: rank[1])
            if high > low:
                yield from _pair(read(best), read(worst).text, left_out)
            else:
                left_out[_NO_PREFERENCE] += 1


def pairwise_preferences(result: Result, left_out: Counter[str]) -> Iterator[Example]:
    metric = Ratings(result).metrics[result.summary("preference").name]
    for group in read_groups(result.journal, spans=False):
        turns = [item for item, _ in group]
        requests = list(requests_in(turns))
        for number, item in enumerate(turns, start=1):
            rating, (one, other) = metric.of(item), (item.outputs[side] for side in SIDES)
            if one["failed"] or other["failed"]:
                left_out[CRASHED] += 1
            elif rating is None or rating.number is None:
                left_out[UNKNOWN] += 1
            elif rating.number == 0.5 or one["history"] != other["history"]:
                left_out[_NO_PREFERENCE] += 1
            else:
                won, lost = (one, other) if rating.number > 0.5 else (other, one)
                prompt = prompt_of(item, won["history"])
                answer = Answer(item.id, prompt, requests[:number], text_of(won["answer"]))
                better = replace(answer, source=rating.source)
                yield from _pair(better, text_of(lost["answer"]), left_out)


def _pair(better: Answer, worse: str, left_out: Counter[str]) -> Iterator[Example]:
    if not (better.text and worse):
        left_out[NO_TEXT] += 1
    elif better.text.strip() == worse.strip():
        left_out[_NO_PREFERENCE] += 1
    else:
        line = {
            "input": {"messages": better.prompt},
            "preferred_output": [said(better.text)],
            "non_preferred_output": [said(worse)],
        }
        yield Example(line, better.requests, better.source)


def _transcript(prompt: list[Message]) -> str:
    messages = without_system(prompt)
    if len(messages) == 1:
        return to_text(messages[0]["content"])
    return "\n".join(
        f"{m['role']}: {to_text(m.get('tool_calls') or m['content'])}" for m in messages
    )
