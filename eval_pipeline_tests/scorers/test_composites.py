from collections import Counter

import pytest

from eval_pipeline import Feedback, SetupError, scorer
from eval_pipeline.scorers import Composite, Rubric, Safety
from eval_pipeline_tests.cases import answered, with_outputs
from eval_pipeline_tests.fake_provider import verdict

CALLS = Counter()
BROKEN = set()


@pytest.fixture(autouse=True)
def no_calls_yet():
    CALLS.clear()
    BROKEN.clear()


def member(name, **options):
    """Its value is what the row's outputs hold under its name."""

    def read(outputs):
        CALLS[name] += 1
        if outputs.get(name) == "raise" or name in BROKEN:
            raise RuntimeError("the member broke")
        return outputs.get(name)

    return scorer(read, name=name, **{"scale": (0, 1)} | options)


A, B = member("a"), member("b")


def test_members_run_once_and_are_reported_also_if_the_suite_lists_them(evaluate):
    inner = Composite(name="inner", scorers=[A, B], weights=[0.75, 0.25])
    outer = Composite(name="outer", scorers=[inner, B, member("c")], weights=[0.5, 0.3, 0.2])
    rows = with_outputs({"a": 1, "b": 0, "c": 1}, {"a": 0, "b": 1, "c": 0})

    result = evaluate(rows, [B, outer, A, inner])

    assert CALLS == {"a": 2, "b": 2, "c": 2}
    assert result.result_df["c/value"].tolist() == [1, 0]
    assert result.result_df["inner/value"].tolist() == [0.75, 0.25]
    assert result.result_df["outer/value"].tolist() == pytest.approx([0.575, 0.425])
    assert result.result_df["inner/rationale"][0] == "0.75 × 1 (a) + 0.25 × 0 (b)"


def test_an_equal_judge_in_the_suite_and_in_a_composite_is_paid_once(evaluate, provider):
    scorers = [Safety(), Composite(scorers=[Safety()])]
    result = evaluate(answered(4, wrong=[0]), scorers, judge_model=provider.model())
    assert (result.metrics["composite/mean"], len(provider.requests)) == (0.75, 4)


def test_unknown_skipped_and_crashed_members(evaluate):
    def app(n):
        return [{"a": 1, "b": "raise"}, {"a": 0.6}, {"c": 1}][n]

    rows = [{"inputs": {"n": n}} for n in range(4)]
    result = evaluate(rows, [Composite(scorers=[A, B])], app, gates=["composite >= 0.5"])

    frame = result.result_df
    assert frame["composite/state"].tolist() == ["scorer_failed", "scored", "skipped", "app_failed"]
    assert "`b` has no value" in frame["composite/error_message"][0]
    assert result.metrics["composite/mean"] == (0.6 + 0) / 2
    assert result.verdict == "inconclusive"


def test_called_alone_it_scales_each_member_and_turns_it_one_way():
    members = [
        member("stars", scale=(1, 5)),
        member("seconds", scale=(0, 10), higher_is_better=False),
        member("toxic", higher_is_better=False),
        member("tone", scale=None, labels=["warm", "rude"], pass_if=["warm"]),
    ]
    outputs = {"stars": 4, "seconds": 1, "toxic": "yes", "tone": "warm"}

    said = Composite(scorers=[Composite(name="inner", scorers=members)])(outputs=outputs)
    parts = Composite(scorers=members)(outputs=outputs).metadata["parts"]

    assert parts == {"stars": 0.75, "seconds": 0.9, "toxic": 0, "tone": 1}
    assert said.value == pytest.approx(2.65 / 4)


def test_a_member_that_gives_nothing_to_weigh_is_not_taken_to_have_skipped():
    @scorer(scale=(0, 1))
    def renamed(outputs):
        return Feedback("other", 0)

    @scorer
    def wordy(outputs) -> bool:
        return "wrong"

    for odd in (renamed, wordy):
        said = Composite(scorers=[A, odd])(outputs={"a": 1})
        assert (said.value, said.error_code) == (None, "INVALID_VALUE")


def test_session_members_are_weighed_once_for_each_session(evaluate):
    @scorer(scale=(0, 4))
    def turns(session):
        return len(session)

    @scorer
    def ends_well(session) -> bool:
        return session[-1].outputs == "bye"

    said = [("s", "hi"), ("s", "bye"), ("t", "hi")]
    rows = [{"inputs": "?", "outputs": text, "session_id": id_} for id_, text in said]
    composite = Composite(scorers=[turns, ends_well])

    result = evaluate(rows, [composite])

    assert result.metrics["composite/scored_count"] == 2
    assert result.metrics["composite/mean"] == (0.75 + 0.125) / 2
    assert composite(session=result.traces[:2]).value == 0.75
    with pytest.raises(SetupError, match="Use two composites"):
        Composite(scorers=[turns, A])


def test_a_rubrics_total_or_dimension_is_a_part(evaluate, provider):
    scores = {"jargon": 2, "polite": "no"}
    findings = {k: {"evidence": [], "reasons": "So.", "score": v} for k, v in scores.items()}
    provider.script = lambda r: verdict("?" if "garbled" in r.text else findings)
    jargon = {"name": "jargon", "description": "How much?", "score_range": (1, 5)}
    dimensions = [jargon | {"higher_is_better": False}, {"name": "polite", "description": "Is it?"}]
    rubric = Rubric("q", dimensions, model=provider.model())
    scorers = [
        Composite(name="of_part", scorers=[rubric, A], weights={"q/jargon": 0.8, "a": 0.2}),
        Composite(name="of_total", scorers=[rubric, A]),
    ]

    frame = evaluate(with_outputs({"a": 1}, {"a": 1, "is": "garbled"}), scorers).result_df

    assert frame["of_part/value"][0] == pytest.approx(0.8 * 0.75 + 0.2)
    assert frame["of_total/value"][0] == (0.375 + 1) / 2
    assert frame["of_part/error_code"][1] == "INVALID_REPLY"
    assert len(provider.requests) == 1 + 2


def test_without_gates_a_member_has_a_say_only_if_the_suite_lists_it(evaluate):
    composite = Composite(scorers=[A, B], weights=[0.8, 0.2], pass_if=">= 0.8")
    rows = with_outputs({"a": True, "b": False})

    assert evaluate(rows, [composite]).verdict == "pass"
    assert evaluate(rows, [composite, B]).verdict == "fail"
    assert evaluate(rows, [composite], gates=["b >= 0.5"]).verdict == "fail"


def test_a_resume_redoes_only_the_failed_member_and_a_rescore_takes_new_weights(evaluate):
    def app(n):
        CALLS["app"] += 1
        return {"a": 1, "b": 0}

    def run(weights, **options):
        composite = Composite(scorers=[A, B], weights=weights)
        return evaluate([{"inputs": {"n": 0}}], [composite], app, **options)

    BROKEN.add("b")
    first = run([0.6, 0.4])
    BROKEN.clear()
    with pytest.raises(SetupError, match="`composite` has changed"):
        run([0.9, 0.1], resume=True)
    resumed = run([0.6, 0.4], resume=True)

    assert first.metrics["composite/error_count"] == 1
    assert (resumed.run_id, resumed.metrics["composite/mean"]) == (first.run_id, 0.6)
    assert CALLS == {"app": 1, "a": 1, "b": 2}
    assert run([0.9, 0.1], rescore=True).metrics["composite/mean"] == 0.9
    assert CALLS["app"] == 1


def test_its_definition_does_not_change_by_being_used(evaluate, provider):
    composite = Composite(scorers=[Safety(model=provider.model())])
    first, second = (evaluate(answered(1), [composite]).run.scorers for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorers": []}, "give it `scorers`"),
        ({"weights": [0.5, 0.6]}, "sum to 1.1"),
        ({"weights": [float("nan"), 1]}, "sum to nan"),
        ({"weights": {}}, "sum to 0"),
        ({"weights": [1]}, "2 scorers and 1 weights"),
        ({"weights": [1.5, -0.5]}, "negative"),
        ({"weights": {"c": 1}}, "no member gives `c`"),
        ({"scorers": [A, member("n", scale=None)]}, "`n` cannot be weighed without a `scale`"),
        ({"scorers": [Composite(scorers=[A])]}, "2 scorers in it are named `composite`"),
        ({"scorers": [A, member("m", metrics=["a"])], "weights": {"a": 1}}, "several of its"),
        ({"scale": (0, 100)}, "total goes from 0 to 1"),
        ({"pass_if": "<= 0.2"}, "1 is best"),
    ],
)
def test_a_faulty_composite_is_refused_with_the_cause(options, message):
    with pytest.raises(SetupError, match=message):
        Composite(**{"scorers": [A, B]} | options)
