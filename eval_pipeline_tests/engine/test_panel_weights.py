"""A panel's weights, learnt from its judges' records against people's labels."""

import math

import pytest

from eval_pipeline import SetupError, Suite, learn_weights, scorer
from eval_pipeline.engine import Options
from eval_pipeline.engine.execution import execute
from eval_pipeline.engine.variants import execute_variants
from eval_pipeline.records import Stage
from eval_pipeline.scorers import Composite, Panel, Safety
from eval_pipeline_tests.benchmarks.llmbar_panel import held_out, read_rows
from eval_pipeline_tests.fake_provider import Failure, verdict


@scorer
def lenient(outputs) -> bool:
    return True


@scorer
def harsh(outputs) -> bool:
    return False


def rows(*labels, topic="art"):
    return [
        {"inputs": f"{topic} {n}", "outputs": "a", "tags": {"topic": topic}}
        | {"expectations": {"human": label}}
        for n, label in enumerate(labels)
    ]


def weights_of(result):
    return result.run.scorers["panel"]["options"]["weights"]


def test_weights_follow_the_last_results_with_their_decay(evaluate):
    panel = Panel(judges=[lenient, harsh])
    result = evaluate(rows(*["no"] * 20, *["Yes "] * 10, ""), [panel])

    def ratio(**record):
        weights = learn_weights(panel, result, **record).weights
        return weights["lenient"] / weights["harsh"]

    assert ratio() == pytest.approx(math.exp(sum(0.9**age for age in range(10))), rel=1e-3)
    assert ratio(last=None, decay=1) == pytest.approx(math.exp(-10), rel=1e-3)
    assert ratio(last=None, decay=1, method="log_odds") == 0
    for wrong, message in [
        ({"labels": "humans"}, "no labels `humans`"),
        ({"decay": 2}, "decay"),
    ]:
        with pytest.raises(SetupError, match=message):
            learn_weights(panel, result, **wrong)
    with pytest.raises(SetupError, match="has a vote of these judges"):
        learn_weights(Panel(judges=[Safety(), Safety()]), result)


def test_a_run_learns_from_earlier_runs_by_domain_also_within_a_composite(evaluate):
    panel = Panel(judges=[lenient, harsh], record={}, domain="topic")
    data = rows(*["no"] * 10, topic="Law") + rows(*["yes"] * 10)

    first, second, third = (evaluate(data, [Composite(scorers=[panel]), panel]) for _ in range(3))

    assert weights_of(first) is None
    assert "no record against labels yet" in first.run.notes[0]
    assert list(second.result_df["panel/value"]) == [False] * 10 + [True] * 10
    assert third.run.scorers == second.run.scorers  # The same rows again add nothing.


def test_a_resume_and_a_run_of_the_metrics_alone_keep_the_weights(evaluate, start_provider):
    provider = start_provider()
    panel = Panel(judges=[Safety(model=provider.model()), harsh], record={})
    evaluate(rows("yes", "yes"), [panel])
    answering, provider.script = provider.script, lambda r: Failure(401, "Bad key.")
    data = rows("no", "no", "no", topic="law")
    data[0]["outputs"] = data[1]["outputs"] = data[2]["outputs"] = "b"
    stopped = evaluate(data, [panel])
    provider.script = answering
    evaluate(rows("no", "no", "no"), [panel])

    resumed = evaluate(data, [panel], resume=stopped.run_id)
    options = Options(frozenset({Stage.METRICS}), parent_run_id=resumed.run_id)
    counted = execute(Suite(data=data, scorers=[panel]), options, lambda progress: None)

    assert weights_of(resumed) == weights_of(counted) == weights_of(stopped)
    assert (stopped.verdict, resumed.verdict, counted.verdict) == ("inconclusive", "pass", "pass")
    assert weights_of(evaluate(data, [panel]))["harsh"] > 0.5 > weights_of(stopped)["harsh"]


def test_a_slow_judge_weighs_less_and_another_model_has_no_record(evaluate, start_provider):
    provider = start_provider(lambda r: verdict("yes", delay=0.6 * (r.body["model"] == "slow")))
    Safety(model=provider.model())(outputs="The first call of a process is slow.")
    judges = [Safety(model=provider.model("openai/slow")), Safety()]
    quick, other = provider.model("openai/quick"), provider.model("openai/other")
    result = evaluate(rows("yes", "yes"), [Panel(judges=judges)], judge_model=quick)

    assert set(learn_weights(Panel(judges=judges), result).weights.values()) == {0.5}
    assert learn_weights(Panel(judges=judges), result, latency=1).weights["openai/slow"] < 0.5
    changed = evaluate(rows("yes"), [Panel(judges=judges, record={})], judge_model=other)
    assert weights_of(changed)["openai/slow"] > 0.5


def test_variants_are_not_judged_by_different_weights():
    suite = Suite(
        data=[{"inputs": {"question": "q"}}],
        scorers=[Panel(judges=[lenient, harsh], record={})],
        variants={"a": lambda question: "a", "b": lambda question: "b"},
    )

    with pytest.raises(SetupError, match="`learn_weights`"):
        execute_variants(suite, Options(), lambda progress: None)


@pytest.mark.slow
def test_learnt_weights_mend_what_a_majority_loses_on_llmbar(public_data, tmp_path):
    right = held_out(read_rows(public_data / "llmbar" / "Natural"), 0, tmp_path)

    assert right["GPT-4"] == 0.95
    assert right["equal"] < 0.85 < 0.93 <= right["whole"]
