"""What a scorer said of a row, in a word, and the findings behind that."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eval_pipeline.records import Score, State
from eval_pipeline.records.values import shorten
from eval_pipeline.reports import phrases
from eval_pipeline.scorers.local.inference import Finding as Sentence

_OF_STATE = {State.APP_FAILED: "bad", State.SCORER_FAILED: "unsure", State.NOT_RUN: "unsure"}
_OF_CLAIM = {"supported": "good", "contradicted": "bad"}


class Outcome(NamedTuple):
    word: str
    tone: str
    """One of the badge's: good, bad, unsure or plain."""


class Finding(NamedTuple):
    outcome: Outcome
    text: str
    note: str


def outcome_of(score: Score) -> Outcome:
    if score.state is not State.SCORED:
        return Outcome(score.state.replace("_", " "), _OF_STATE.get(score.state, "plain"))
    tone = {True: "good", False: "bad", None: "plain"}[score.passed]
    return Outcome(in_a_word(score.feedback.value), tone)


def in_a_word(value: Any) -> str:
    return phrases.number(value) if isinstance(value, float) else shorten(value, 32)


def findings_in(metadata: Any) -> Iterator[Finding]:
    """Claims, votes and sentences. Any scorer may write metadata: other forms are passed over."""
    lists = (
        metadata.get(key) for key in ("claims", "votes", "sentences") if type(metadata) is dict
    )
    for each in (each for listed in lists if isinstance(listed, list) for each in listed):
        match each:
            case {"claim": str(text), "verdict": str(word)}:
                chunks = each.get("supporting") or each.get("contradicting")
                note = f"by chunk {shorten(chunks).strip('[]')}" if chunks else ""
                yield Finding(Outcome(word, _OF_CLAIM.get(word, "unsure")), text, note)
            case {"judge": str(judge), "state": str(state), "value": value, "weight": weight}:
                word = in_a_word(value) if state == State.SCORED else state.replace("_", " ")
                why = each.get("rationale") or each.get("error") or ""
                yield Finding(Outcome(word, "plain"), why, f"{judge}, weight {in_a_word(weight)}")
            case {
                "sentence": str(text),
                "entailment": float(pro),
                "contradiction": float(con),
                "wording": float(wording),
            }:
                found = Sentence(text, pro, con, wording)
                otherwise = "contradicted" if found.is_contradicted else "unsupported"
                word = "supported" if found.is_supported else otherwise
                note = f"support {found.support:.2f}, contradiction {con:.2f}"
                yield Finding(Outcome(word, _OF_CLAIM.get(word, "unsure")), text, note)
