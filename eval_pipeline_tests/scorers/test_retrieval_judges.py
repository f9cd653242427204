import json
import re
import shutil
from pathlib import Path

import pytest

from eval_pipeline import SetupError, trace
from eval_pipeline.scorers import (
    CitationAccuracy,
    ContextPrecision,
    ContextRecall,
    Faithfulness,
    RetrievalGroundedness,
    RetrievalRelevance,
    RetrievalSufficiency,
)
from eval_pipeline_tests.fake_provider import first_allowed, verdict
from eval_pipeline_tests.projects import CHECKOUT, command

OF_ANSWERS = [RetrievalGroundedness(), Faithfulness(), CitationAccuracy()]
OF_SEARCHES = [RetrievalRelevance(), RetrievalSufficiency(), ContextRecall(), ContextPrecision()]
ROW = {
    "inputs": {"question": "When and where?"},
    "outputs": "At nine. In Oslo. For free.",
    "context": ["At nine.", "Bring a coat.", "Not: In Oslo.", "At nine. Upstairs."],
    "expectations": {"expected_response": "At nine. Upstairs. On Monday."},
}


def block(request, name):
    found = re.search(rf"^<{name}>\n(.*)\n</{name}>$", request.text, re.DOTALL | re.MULTILINE)
    return found and found[1]


def numbered(request, name):
    return dict(re.findall(r"^(\d+): (.*)", block(request, name), re.MULTILINE))


def literal(request):
    """A judge to which each sentence is a claim, and only the same words support it."""
    if answer := block(request, "answer"):
        return verdict([] if "Sorry" in answer else re.findall(r"\w[^.]*\.", answer))
    chunks = numbered(request, "context")
    if not block(request, "claims"):
        said = {n: "yes" if "nine" in text else "no" for n, text in chunks.items()}
        return verdict({n: {"reason": f"Of {n}.", "relevant": each} for n, each in said.items()})

    def check(claim):
        holding = {int(n): "Not:" in text for n, text in chunks.items() if claim in text}
        return {
            "supporting": [n for n in holding if not holding[n]],
            "contradicting": [n for n in holding if holding[n]],
        }

    return verdict({n: check(claim) for n, claim in numbered(request, "claims").items()})


def test_ragchecker_figures_follow_from_its_replayed_verdicts(
    evaluate, start_provider, public_data
):
    recorded = json.loads((public_data / "ragchecker/checking_outputs.json").read_text())["results"]
    claims, tables = {}, {}
    for each in recorded:
        for text, table in (("response", "retrieved2response"), ("gt_answer", "retrieved2answer")):
            claims[each[text]] = [" ".join(triple) for triple in each[f"{text}_claims"]]
            tables |= zip(claims[each[text]], each[table], strict=True)

    def replay(request):
        if answer := block(request, "answer"):
            return verdict(claims[answer])
        labels = {"supporting": "Entailment", "contradicting": "Contradiction"}
        return verdict(
            {
                number: {
                    key: [n for n, said in enumerate(tables[claim], 1) if said == label]
                    for key, label in labels.items()
                }
                for number, claim in numbered(request, "claims").items()
            }
        )

    rows = [
        {"inputs": each["query"], "outputs": each["response"], "context": each["retrieved_context"]}
        | {"expectations": {"expected_response": each["gt_answer"]}}
        for each in recorded
    ]
    scorers = [Faithfulness(), ContextRecall(), ContextPrecision()]
    metrics = evaluate(rows, scorers, judge_model=start_provider(replay).model()).metrics

    assert [round(100 * metrics[f"{each.name}/mean"], 1) for each in scorers] == [68.2, 61.4, 87.5]


@pytest.fixture
def alone(start_provider):
    def call(kind, script=literal, **changes):
        provider = start_provider(script)
        return kind(model=provider.model())(**ROW | changes), provider.requests

    return call


def test_faithfulness_lists_each_claim_with_its_verdict(alone):
    said, (splitting, checking) = alone(Faithfulness)

    assert said.value == 1 / 3
    assert said.rationale.splitlines() == [
        "The context supports 1 of 3 claims.",
        "- contradicted by chunk 3: In Oslo.",
        "- unsupported: For free.",
        "- supported by chunk 1, 4: At nine.",
    ]
    assert said.metadata["claims"][1] == {
        "claim": "In Oslo.",
        "verdict": "contradicted",
        "supporting": [],
        "contradicting": [3],
    }
    assert "When and where?" in splitting.text
    assert "Bring a coat." not in splitting.text
    assert list(numbered(checking, "context").values()) == ROW["context"]


def test_recall_and_precision_pay_for_their_calls_once(evaluate, start_provider):
    provider = start_provider(literal)
    facts = ROW | {"expectations": {"expected_facts": ["Bring a coat.", " "]}}

    result = evaluate(
        [ROW, facts], [ContextRecall(), ContextPrecision()], judge_model=provider.model()
    )

    assert list(result.result_df["context_recall/value"]) == [2 / 3, 1]
    assert list(result.result_df["context_precision/value"]) == [2 / 4, 1 / 4]
    assert len(provider.requests) == 2 + 1
    assert not any("For free." in request.text for request in provider.requests)


def test_a_refusal_is_not_faithful_and_an_expected_refusal_is_skipped(alone):
    refusal, requests = alone(Faithfulness, outputs="Sorry, I cannot say.")
    expected, _ = alone(ContextRecall, expectations={"expected_response": "Sorry, no idea."})

    assert (refusal.value, len(requests)) == (0, 1)
    assert (expected.value, expected.rationale) == (
        None,
        "The expected answer makes no claim to look for.",
    )


def test_many_claims_and_chunks_go_twenty_to_a_call(alone):
    texts = [f"Fact {n} of nine." for n in range(45)]

    faithful, of_claims = alone(Faithfulness, outputs=" ".join(texts * 2), context=texts[15:])
    (share, *chunks), of_chunks = alone(RetrievalRelevance, context=[*texts, "Other."])

    assert (faithful.value, len(of_claims)) == (30 / 45, 1 + 3)
    assert (share.value, chunks[45].value, len(of_chunks)) == (45 / 46, "no", 3)


@pytest.mark.parametrize("reply", [{}, {"1": {"supporting": [5], "contradicting": []}}])
def test_a_claim_left_out_or_a_chunk_made_up_is_an_error(evaluate, start_provider, reply):
    provider = start_provider(lambda _: verdict(reply))
    row = ROW | {"expectations": {"expected_facts": ["At nine."]}}

    result = evaluate([row], [ContextRecall()], judge_model=provider.model())

    assert result.result_df["context_recall/error_code"][0] == "INVALID_REPLY"


def two_searches(question):
    search = trace(lambda found: found, name="search", span_type="RETRIEVER")
    search([{"content": "At nine.", "doc_uri": "a.md"}, {"text": " "}])
    search([{"page_content": "In Oslo."}, {"text": "Upstairs."}])
    return [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "In Oslo."}]


def test_two_retrievals_under_any_key_and_a_chat_as_the_answer_are_read(evaluate, start_provider):
    provider = start_provider(literal)
    scorers, gate = (
        [RetrievalRelevance(), Faithfulness()],
        "retrieval_relevance/precision/mean >= 0.5",
    )

    result = evaluate(
        [{"inputs": ROW["inputs"]}],
        scorers,
        two_searches,
        judge_model=provider.model(),
        gates=[gate],
    )

    means = ("retrieval_relevance", "retrieval_relevance/precision", "faithfulness")
    assert [result.metrics[f"{name}/mean"] for name in means] == [1 / 4, 1 / 4, 1]
    assert (result.verdict, len(provider.requests)) == ("fail", 1 + 2)
    (recorded,) = result.traces
    _, *chunks = RetrievalRelevance(model=provider.model())(trace=recorded)
    first, second = (span.span_id for span in recorded.search_spans(span_type="RETRIEVER"))
    assert [(c.value, c.rationale, c.metadata["chunk_index"], c.span_id) for c in chunks] == [
        ("yes", "Of 1.", 0, first),
        ("no", "The chunk is empty.", 1, first),
        ("no", "Of 3.", 2, second),
        ("no", "Of 4.", 3, second),
    ]
    assert not any(first in request.text for request in provider.requests)


@pytest.mark.parametrize(
    ("kind", "sees", "never_sees"),
    [
        (RetrievalGroundedness, "For free.", "On Monday."),
        (RetrievalSufficiency, "On Monday.", "For free."),
    ],
)
def test_yes_or_no_judges_see_the_context_and_their_own_side(alone, kind, sees, never_sees):
    said, (request,) = alone(kind, lambda _: verdict("no", "It is not there."))

    assert (said.value, said.rationale) == ("no", "It is not there.")
    assert list(numbered(request, "context").values()) == ROW["context"]
    assert sees in request.text
    assert never_sees not in request.text


def citing(*citations):
    keys = ("citation", "chunks", "supported")
    return verdict([dict(zip(keys, each, strict=True), statement="So.") for each in citations])


def test_a_citation_holds_only_if_it_is_made_retrieved_and_supported(alone):
    reply = citing(
        ("[a.md]", [1], "yes"), ("[2]", [2], "no"), ("[9]", [], "yes"), ("[7]", [1], "yes")
    )
    context = [{"doc_uri": "a.md", "content": "At nine."}, "Bring a coat."]

    said, (request,) = alone(
        CitationAccuracy, lambda _: reply, outputs="Nine [a.md]. Oslo [2, 9].", context=context
    )

    assert said.value == 1 / 3
    verdicts = [each["verdict"] for each in said.metadata["citations"]]
    assert verdicts == ["supported", "unsupported", "not retrieved", "not in the answer"]
    assert "1:\n  id: a.md\n  text: At nine." in request.text
    assert alone(CitationAccuracy, lambda _: citing())[0].value == 0


@pytest.mark.parametrize(
    ("scorers", "changes"),
    [
        (OF_ANSWERS + OF_SEARCHES, [{"context": c} for c in ([], [""], [{"id": 1, "text": ""}])]),
        (OF_ANSWERS, [{"outputs": ""}, {"outputs": [{"role": "assistant", "content": " "}]}]),
    ],
)
def test_an_empty_context_or_answer_never_passes(evaluate, provider, scorers, changes):
    result = evaluate([ROW | each for each in changes], scorers, judge_model=provider.model())

    assert {value for name, value in result.metrics.items() if name.endswith("/mean")} == {0}
    assert {result.metrics[f"{each.name}/scored_count"] for each in scorers} == {len(changes)}
    assert provider.requests == []


def test_documents_without_text_are_refused_by_their_keys(evaluate, provider):
    with pytest.raises(SetupError, match="has no text: its keys are `doc_uri`"):
        evaluate([ROW | {"context": [{"doc_uri": "a"}]}], OF_ANSWERS, judge_model=provider.model())

    search = trace(lambda question: [{"body": "Hi."}], span_type="RETRIEVER")
    live = evaluate(
        [{"inputs": ROW["inputs"]}], [Faithfulness()], search, judge_model=provider.model()
    )
    assert "its keys are `body`" in live.result_df["faithfulness/error_message"][0]


@pytest.mark.slow
def test_the_example_passes_without_a_key_and_with_judges(start_provider):
    def agreeable(request):
        if "List every citation" not in request.text:
            return first_allowed(request)
        return citing((re.search(r"\[.*\]", block(request, "outputs"))[0], [1], "yes"))

    provider = start_provider(agreeable)
    shutil.copytree(CHECKOUT / "data/rag", "rag", ignore=shutil.ignore_patterns(".evals"))
    judged = Path("rag/judged.suite.yaml")
    judged.write_text(
        judged.read_text().replace("openai/gpt-4o-mini", json.dumps(provider.model()))
    )

    plain = command("run", "rag/suite.yaml", "--json", OPENAI_API_KEY="")
    with_judges = command("run", judged, "--json")

    assert (plain.returncode, with_judges.returncode) == (0, 0), plain.stderr + with_judges.stderr
    assert json.loads(plain.stdout)["metrics"]["recall_at_3/mean"] == pytest.approx(10 / 11)
    assert json.loads(with_judges.stdout)["metrics"]["citation_accuracy/mean"] == pytest.approx(
        10 / 11
    )
