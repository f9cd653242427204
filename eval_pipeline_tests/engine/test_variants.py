import json

import pytest

from eval_pipeline import SetupError, compare, to_predict_fn
from eval_pipeline.scorers import Correctness
from eval_pipeline.store import Store
from eval_pipeline_tests.cases import answer, exact, questions
from eval_pipeline_tests.fake_provider import first_allowed
from eval_pipeline_tests.projects import Project, command


def missing(count):
    return lambda question: "?" if int(question[1:-1]) < count else answer(question)


def test_variants_share_rows_and_one_adjustment_and_take_the_worst_verdict(evaluate):
    variants = {"now": {}, "slip": missing(6), "bad": missing(15), "same": answer}
    result = evaluate(
        iter(questions(30)), [exact], answer, variants=variants, gates=["exact/mean >= 0.7"]
    )

    assert [each.verdict for each in result.variants.values()] == ["pass", "pass", "fail", "pass"]
    assert (result.verdict, result.run.suite) == ("fail", "default.bad")
    assert result.reason.startswith("bad: ")
    assert compare(result.variants["slip"], result.variants["now"])["exact"].word == "worse"
    slip, bad = (result.comparisons[name]["exact"] for name in ("slip", "bad"))
    assert (slip.p_adjusted, slip.word) == (pytest.approx(2 * 2 / 2**6), "no clear change")
    assert (bad.difference, bad.word) == (-0.5, "worse")


def test_a_variant_changes_only_what_it_names(evaluate, start_provider):
    provider = start_provider(first_allowed)
    app = to_predict_fn(provider.model(), prompt="Q: {{ question }}", system="Help.")
    variants = {
        "now": None,
        "short": {"prompt": "{{ question }}"},
        "large": {"model": "openai/gpt-4o"},
        "cold": {"model": {"parameters": {"temperature": 0}}},
    }
    evaluate(questions(1), [exact], app, variants=variants)

    assert [(r.body["model"], r.text, r.body.get("temperature")) for r in provider.requests] == [
        ("gpt-4o-mini", "Help.\nQ: q0?", None),
        ("gpt-4o-mini", "Help.\nq0?", None),
        ("gpt-4o", "Help.\nQ: q0?", None),
        ("gpt-4o-mini", "Help.\nQ: q0?", 0),
    ]


@pytest.mark.parametrize(
    ("variants", "told"),
    [
        ({"a": {}, "b": lambda query: ""}, "Variant `b`: .* do not fit"),
        ({"a": {}, "b": {"prompt": "{{ question }}"}}, "Variant `b`: .* no prompt or endpoint"),
        ({"a": {}, "b": {"model": "nobody/x", "prompt": "{{ question }}"}}, "`b`: .* provider"),
        ({"a": {}}, "two or more"),
        ([answer, answer], "give each a name"),
    ],
)
def test_a_bad_variant_is_refused_before_any_is_run(evaluate, variants, told):
    asked = []
    with pytest.raises(SetupError, match=told):
        evaluate(questions(2), [exact], lambda question: asked.append(1), variants=variants)
    assert (asked, Store().exists) == ([], False)


def test_one_cap_holds_for_all_and_a_resume_repeats_no_finished_variant(evaluate, provider):
    asked = []

    def first(question):
        asked.append(question)
        return answer(question)

    suite = {
        "scorers": [Correctness(inference_params={"max_tokens": 20})],
        "judge_model": provider.model(price={"input": 0, "output": 1000}),
        "variants": {"a": first, "b": lambda question: f"{question}!"},
    }
    capped = evaluate(questions(6), **suite, max_cost=0.14)
    assert [each.verdict for each in capped.variants.values()] == ["pass", "inconclusive"]
    assert sum(each.run.usage.cost for each in capped.variants.values()) <= 0.14

    resumed = evaluate(questions(6), **suite, resume=True)
    assert resumed.passed
    assert (len(asked), len(provider.requests)) == (6, 12)

    rescored = evaluate(questions(6), **suite, rescore=True)
    assert rescored.variants["b"].run.parent_run_id == capped.variants["b"].run_id
    assert len(asked) == 6


@pytest.mark.slow
def test_the_command_and_dagster_fail_if_any_variant_does():
    project = Project(rows=12, variants={"now": None, "mute": "mute.py:answer"})
    project.write("mute.py", "def answer(question):\n    return 'Who knows?'\n")

    done = command("run", project.path, "--json")

    printed = json.loads(done.stdout)
    assert (done.returncode, printed["verdict"], printed["metrics"]["exact/mean"]) == (1, "fail", 0)
    assert printed["run_id"] == printed["variants"]["mute"]["run_id"]
    assert printed["variants"]["mute"]["changes"]["exact"]["word"] == "worse"
    assert "Variants, against now" in done.stderr
    (dagster_run,) = project.dagster_runs()
    assert dagster_run.tags["bot/verdict"] == "fail"
