import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_pipeline import SetupError, load_traces, trace
from eval_pipeline.scorers import MRR, NDCG, PrecisionAtK, RecallAtK

EXPECTED = "expected_retrieved_context"


def row(context, expected):
    return {"outputs": "Hi.", "context": context, "expectations": {EXPECTED: expected}}


def values(context, expected):
    scorers = RecallAtK(), PrecisionAtK(), MRR(), NDCG(k=3)
    return [each(**row(context, expected)).value for each in scorers]


def searching(*results):
    search = trace(lambda found: found, name="search", span_type="RETRIEVER")
    return lambda question: f"{len([search(found) for found in results])} searches."


def asking(*expected):
    return [{"inputs": {"question": "Hi?"}, "expectations": {EXPECTED: each}} for each in expected]


def test_trec_figures_are_reproduced(evaluate, public_data):
    folder, ranked, relevant = public_data / "trec-robust03", defaultdict(list), defaultdict(list)
    for topic, _, document, *_ in map(
        str.split, (folder / "input.uic0301").read_text().splitlines()
    ):
        ranked[topic].append({"doc_uri": document})
    for line in (folder / "robust03_cs_qrels.txt").read_text().splitlines():
        topic, _, document, relevance = line.split()
        relevant[topic].append({"doc_uri": document, "relevance": relevance})
    rows = [row(ranked[topic], relevant[topic]) | {"id": topic} for topic in ranked]
    recalls = [RecallAtK(k=k) for k in (5, 10, 15, 20, 30)]

    result = evaluate(rows, [*recalls, PrecisionAtK(k=10), NDCG(), MRR(), PrecisionAtK(k=30)])

    names = [*(each.name for each in recalls), "precision_at_10", "ndcg_at_10", "mrr"]
    means = [round(result.metrics[f"{name}/mean"], 4) for name in names]
    assert means == [0.0858, 0.1314, 0.1686, 0.1968, 0.2530, 0.3900, 0.3914, 0.6462]
    at_30 = result.result_df.set_index("id")["precision_at_30/value"]
    assert [round(at_30[topic], 4) for topic in ("607", "433", "375")] == [0.1333, 0.0333, 0.5333]


SECOND = 1 / math.log2(3)
GRADED = [{"doc_uri": "a", "relevance": 3}, "b", {"doc_uri": "x", "relevance": 0}]


@pytest.mark.parametrize(
    ("context", "expected", "right"),
    [
        (["a", "a", "a", "b"], ["a", "b"], [1 / 2, 1 / 3, 1, 1 / (1 + SECOND)]),
        (["a"], ["a", "a"], [1, 1 / 3, 1, 1]),
        (["x", "b", "a"], GRADED, [1, 2 / 3, 1 / 2, (SECOND + 3 / 2) / (3 + SECOND)]),
        (["x", "y", "z", "a"], ["a"], [0, 0, 1 / 4, 0]),
        ([0, 7.0], ["0", " 7"], [1, 2 / 3, 1, 1]),
        ([], ["a"], [0, 0, 0, 0]),
        ([""], ["a"], [0, 0, 0, 0]),
        (["a"], [], [None] * 4),
        (["a"], [{"doc_uri": "a", "relevance": 0}], [None] * 4),
    ],
)
def test_repeats_short_lists_grades_and_emptiness(context, expected, right):
    assert values(context, expected) == pytest.approx(right)


@given(
    st.lists(st.integers(0, 6)), st.dictionaries(st.integers(0, 6), st.integers(1, 4), min_size=1)
)
def test_no_ranking_beats_the_ideal_one(ranking, grades):
    expected = [{"doc_uri": id_, "relevance": grade} for id_, grade in grades.items()]
    ideal = values(sorted(grades, key=grades.get, reverse=True), expected)

    assert ideal[2:] == [1, 1]
    assert all(
        0 <= ours <= best for ours, best in zip(values(ranking, expected), ideal, strict=True)
    )


def test_a_miss_is_named_and_default_names_hold_k():
    said = RecallAtK(k=1)(**row(["x", "a"], ["a"]))

    assert said.rationale == "Found 0 of 1 relevant documents in `x`. Missed `a`."
    names = [each.name for each in (said, MRR(), MRR(k=5), NDCG(), NDCG(name="order"))]
    assert names == ["recall_at_1", "mrr", "mrr_at_5", "ndcg_at_10", "order"]


@dataclass
class LangChainDocument:
    page_content: str
    metadata: dict
    id: str = "5f1c"


SHAPES = [
    {"doc_uri": "a.md"},
    {"page_content": "Hi.", "metadata": {"doc_uri": "a.md"}, "id": "9"},
    {"text": "Hi.", "doc_id": "a.md", "id": 3},
    {"content": "Hi.", "id": "a.md", "metadata": {"source": "wiki"}},
    LangChainDocument("Hi.", {"source": "a.md"}),
    (LangChainDocument("Hi.", {"source": "a.md"}), 0.9),
    {
        "lc": 1,
        "id": ["Document"],
        "kwargs": {"page_content": "Hi.", "metadata": {"source": "a.md"}},
    },
    {"node": {"id_": "5f1c", "text": "Hi.", "metadata": {"file_name": "a.md"}}, "score": 0.9},
    ("a.md", 0.9),
]


def test_ids_are_found_in_every_usual_shape(evaluate):
    rows = [{"inputs": {"n": n}, "expectations": {EXPECTED: "a.md"}} for n in range(len(SHAPES))]

    live = evaluate(rows, [MRR()], lambda n: searching(["x.md", SHAPES[n]])("Hi?"))

    assert list(live.result_df["mrr/value"]) == [0.5] * len(SHAPES)
    assert [MRR()(**row([shape], "a.md")).value for shape in SHAPES] == [1] * len(SHAPES)


def test_a_chunks_number_is_not_taken_for_a_documents():
    assert values([{"doc_id": 7, "id": 1}, {"doc_uri": "x", "id": 1}], [1]) == [0, 0, 0, 0]


def test_real_traces_give_their_ids(public_data):
    mlflow = next(iter(load_traces(public_data / "traces-mlflow/rag.jsonl")))
    (other,) = load_traces(public_data / "traces-otlp-openinference/rag_earnings_agent.json")

    assert RecallAtK(k=1)(trace=mlflow).value == 1
    assert NDCG()(trace=other, expectations={EXPECTED: "data/meta_q4_2023.txt"}).value == 1


def test_several_retrievals_take_turns_and_place_a_document_once(evaluate):
    result = evaluate(asking("a", "b", "c", "d"), [MRR()], searching(["a", "c"], ["b", "a", "d"]))

    assert list(result.result_df["mrr/value"]) == [1, 1 / 2, 1 / 3, 1 / 4]


def test_cells_are_read_as_people_type_them(evaluate):
    cells = ["7", "7.0", " 7 ", "[7]", "['7']", "7\n7", '{"doc_uri": 7, "relevance": "2"}']
    with Path("cases.csv").open("w", newline="") as file:
        lines = [["Hi.", '[{"doc_uri": "x"}, {"doc_uri": 7}]', cell] for cell in cells]
        csv.writer(file).writerows([["outputs", "context", EXPECTED], *lines, ["Hi.", "[1, 7]", 7]])

    assert list(evaluate("cases.csv", [MRR()]).result_df["mrr/value"]) == [0.5] * 8


@pytest.mark.parametrize(
    ("context", "expected", "told"),
    [
        (["We open at nine."], ["a"], "has no id, but only text"),
        (["我们九点开门。"], ["a"], "has no id, but only text"),
        (["a.md,b.md"], ["a"], "has no id, but only text"),
        ([{"content": "Hi.", "key": "a"}], ["a"], "has no id, but the keys `content`, `key`"),
        (["a"], "a.md, b.md", "may be one id or several"),
        (["a"], "[a.md]", "may be one id or several"),
        (["a"], [{"content": "Hi."}], "has no `doc_uri`"),
        (["a"], [{"doc_uri": "a", "relevance": "high"}], "`relevance` that is no number"),
        (["a"], None, f"needs `{EXPECTED}`"),
        (None, ["a"], "needs `context`"),
    ],
)
def test_what_cannot_be_ranked_is_refused_before_the_run(evaluate, context, expected, told):
    with pytest.raises(SetupError, match=told):
        evaluate([row(context, expected)], [RecallAtK()])


@pytest.mark.parametrize(
    ("app", "told"), [(searching(["We open at nine."]), "no id"), (searching(), "no retriever")]
)
def test_an_app_that_gives_no_ids_is_an_error_and_not_a_zero(evaluate, app, told):
    result = evaluate(asking("a"), [MRR()], app, gates=["mrr/mean >= 0.5"])

    assert result.verdict == "inconclusive"
    assert told in result.result_df["mrr/error_message"][0]
