import random

import pytest

from eval_pipeline import SetupError
from eval_pipeline.scorers import BertScore, SemanticSimilarity
from eval_pipeline_tests.scorers.local_models import available

pytestmark = pytest.mark.slow

PAIRS = [
    ("You can send it back within a month.", "Returns are accepted for 30 days."),
    ("The warranty lasts two years.", "The warranty does not last two years."),
    ("Paris", "The capital of France is Paris, on the Seine."),
    ("  Café prices rose 4.5% (a record)!\nSee table 2. ", "Coffee got dearer than ever before."),
    ("Interest rates rose in May.", "The cat sat on the mat."),
    ("We ship to Norway, Chile and Japan. " * 30, "Orders go abroad too."),
]
FILLER = "The committee met on Tuesday and went through the minutes. " * 60


def rows_of(pairs):
    return [
        {"inputs": {"n": n}, "outputs": answer, "expectations": {"expected_response": expected}}
        for n, (answer, expected) in enumerate(pairs)
    ]


def small_bert_score():
    return available(BertScore(model="distilbert/distilbert-base-uncased"))


@pytest.fixture(params=["semantic_similarity", "bert_score"])
def likeness(request):
    return small_bert_score() if request.param == "bert_score" else available(SemanticSimilarity())


@pytest.mark.parametrize(
    ("model", "layer"),
    [("FacebookAI/roberta-large", 17), ("distilbert/distilbert-base-uncased", 5)],
)
def test_bert_score_agrees_with_the_reference_package(evaluate, model, layer):
    reference = pytest.importorskip("bert_score", reason="The package bert-score is not installed.")
    scorer = available(BertScore(model=model))
    answers, expected = map(list, zip(*PAIRS, strict=True))
    precision, recall, f1 = reference.score(
        answers, expected, model_type=model, num_layers=layer, batch_size=2
    )

    values = evaluate(rows_of(PAIRS), [scorer]).result_df["bert_score/value"]
    first = scorer(outputs=answers[0], expectations={"expected_response": expected[0]})

    assert list(values) == pytest.approx(f1.tolist(), abs=1e-5)
    assert first.metadata == pytest.approx(
        {"precision": precision[0].item(), "recall": recall[0].item()}, abs=1e-5
    )


def test_semantic_similarity_is_the_cosine_that_sentence_transformers_gives(evaluate):
    from_sentence_transformers = [0.50012, 0.86314, 0.65031, 0.34385, 0.0215]  # its 6.3.0
    result = evaluate(rows_of(PAIRS[:5]), [available(SemanticSimilarity())])
    assert list(result.result_df["semantic_similarity/value"]) == pytest.approx(
        [max(cosine, 0) for cosine in from_sentence_transformers], abs=1e-4
    )


def test_a_row_scores_the_same_alone_and_in_a_batch_that_holds_bad_rows(evaluate, likeness):
    bad = [("word " * 50_000, "Hello."), ("鑫淼龘", "犇猋骉"), ("", "Hello."), (" \n", "Hello.")]
    frame = evaluate(rows_of(bad + PAIRS), [likeness]).result_df
    values, errors = frame[f"{likeness.name}/value"], frame[f"{likeness.name}/error_message"]

    assert "249,999 characters" in errors[0]
    assert "knows its language" in errors[1]
    assert list(values[2:4]) == [0, 0]
    assert list(values[4:]) == pytest.approx([likeness.between(*pair) for pair in PAIRS], abs=1e-5)


def test_the_end_of_a_long_text_counts(likeness):
    text = FILLER + "Penguins dive for krill beneath the Antarctic ice. " * 30
    other = FILLER + "Mortgage lenders tightened their credit rules. " * 30
    assert likeness.between(text, text) == pytest.approx(1, abs=1e-5)
    assert likeness.between(text, other) < 0.95


def test_any_form_of_answer_is_read_and_zero_is_a_value(likeness):
    chat = [{"role": "user", "content": "How many?"}, {"role": "assistant", "content": "0"}]
    for outputs in (0, "0", {"answer": 0}, chat):
        said = likeness(outputs=outputs, expectations={"expected_response": 0})
        assert said.value == pytest.approx(1, abs=1e-5)


def test_of_several_references_the_best_counts_also_in_a_cell(likeness):
    for several in (["It rains.", "It is free."], '["It rains.", "It is free."]'):
        said = likeness(outputs="It is free.", expectations={"expected_response": several})
        assert said.value == pytest.approx(1, abs=1e-5)


def test_a_blank_expected_response_is_refused_before_the_run(evaluate, likeness):
    with pytest.raises(SetupError, match="needs `expected_response`"):
        evaluate(rows_of([("Hello.", " ")]), [likeness])


def test_windows_hold_all_of_a_text_and_fit_their_size():
    from eval_pipeline.scorers.local.reading import windows

    model, seeded = small_bert_score().load(), random.Random(0)
    for _ in range(100):
        words = [f"w{n}" + seeded.choice(["", "", "", "", "", ".", "!\n"]) for n in range(150)]
        text, size = " ".join(words), seeded.randint(12, 90)
        apart, overlapping = windows(model, text, size), windows(model, text, size, size // 4)

        assert "".join("".join(apart).split()) == "".join(text.split())
        assert all(any(word.strip() in piece for piece in overlapping) for word in words)
        assert max(len(model.processor.tokenize(p)) for p in apart + overlapping) <= size + 2
