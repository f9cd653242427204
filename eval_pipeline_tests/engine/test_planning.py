import json
from pathlib import Path

import pytest

from eval_pipeline import ConversationSimulator, SetupError, plan, scorer, to_predict_fn
from eval_pipeline.scorers import (
    Composite,
    Correctness,
    DeepEval,
    Faithfulness,
    Guidelines,
    Judge,
    Ragas,
    Safety,
)
from eval_pipeline.scorers.panels import Cascade, Panel
from eval_pipeline_tests.cases import answer, answered, exact, questions
from eval_pipeline_tests.fake_provider import first_allowed
from eval_pipeline_tests.projects import Project, command, judged_by
from eval_pipeline_tests.scorers.test_adapters import obliging, really_runs, row


def counts(figures):
    return figures.calls, figures.cache_hits


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_plan_counts_what_the_run_then_does_with_a_cold_and_a_warm_cache(evaluate, provider):
    rows = [row | {"tags": {"topic": "ab"[n % 2]}} for n, row in enumerate(answered(6, wrong=[1]))]
    rows += [rows[0], rows[2] | {"outputs": ""}]
    tone = Guidelines(name="tone", guidelines="Be polite.", where={"topic": "a"})
    suite = {
        "scorers": [Composite(scorers=[Correctness(), Safety()]), Correctness(), tone, exact],
        "judge_model": provider.model(),
        "repeats": 2,
    }

    cold = plan(rows, **suite)
    assert (provider.requests, list(Path().iterdir())) == ([], [])
    usage = evaluate(rows, **suite).run.usage
    assert counts(cold) == counts(usage) == (30, 6)
    assert cold.is_exact
    assert (cold.rows, cold.clusters) == (16, 6)
    assert cold.input_tokens == pytest.approx(usage.input_tokens, rel=0.2)

    rows, before = [*rows, *answered(9)[6:]], contents()
    warm = plan(rows, **suite)
    assert plan(rows, **suite, fresh=True).calls == 42
    assert contents() == before
    usage = evaluate(rows, **suite).run.usage
    assert counts(warm) == counts(usage) == (12, 36)
    assert warm.cost == pytest.approx(usage.cost, rel=0.2)


def test_a_call_that_depends_on_a_reply_is_an_estimate_until_that_is_cached(
    evaluate, start_provider
):
    rows = [row | {"context": ["A fact."]} for row in answered(3)]
    suite = {"scorers": [Faithfulness()], "judge_model": start_provider(first_allowed).model()}

    cold = plan(rows, **suite)
    evaluate(rows, **suite)
    warm = plan(rows, **suite)

    assert (counts(cold), cold.is_exact) == ((6, 0), False)
    assert (counts(warm), warm.is_exact) == ((0, 6), True)


def test_a_panel_is_exact_unless_it_has_a_judge_in_reserve(evaluate, provider):
    small, large = (Safety(model=provider.model(f"openai/{n}")) for n in ("gpt-4o-mini", "gpt-4o"))
    panel = [Panel(judges=[small, large])]

    planned = plan(answered(3), panel)
    cascade = plan(answered(3), [Cascade(cheap=small, strong=large)])

    assert counts(planned) == counts(evaluate(answered(3), panel).run.usage) == (6, 0)
    assert (planned.is_exact, cascade.is_exact, cascade.calls) == (True, False, 3)


def test_plan_runs_no_code_of_the_user(provider):
    ran = []

    @scorer
    def own(outputs):
        ran.append("scorer")

    class OwnJudge(Judge):
        name: str = "own_judge"

        def judge(self, material):
            ran.append("judge")

    def app(question):
        ran.append("app")

    planned = plan(questions(3), [own, OwnJudge(), Safety()], app, judge_model=provider.model())

    assert (ran, provider.requests) == ([], [])
    assert {line.caller: (line.basis, line.calls) for line in planned.lines} == {
        None: ("unknown", None),
        "own_judge": ("unknown", None),
        "safety": ("estimate", 3),
    }
    assert (planned.app_calls, planned.cost) == (3, None)
    assert planned.known_cost > 0
    assert "`own`" in planned.notes[-1]


def test_an_app_is_taken_to_answer_as_in_the_last_run(evaluate, provider):
    suite = {"scorers": [Correctness(), exact], "predict_fn": answer}
    suite["judge_model"] = provider.model()
    last = evaluate(questions(3), **suite)

    planned = plan(questions(5), **suite)

    assert counts(planned) == counts(evaluate(questions(5), **suite).run.usage) == (2, 3)
    assert (planned.is_exact, planned.based_on) == (False, [last.run_id])
    assert planned.if_answers_differ.calls == 3


def test_prompts_variants_and_simulated_users_are_counted(evaluate, start_provider):
    provider = start_provider(first_allowed)
    app = to_predict_fn(provider.model(), prompt="{{ question }}")
    variants = {"plain": {}, "long": {"system": "Be thorough. " * 100}}
    plain, long = plan(questions(4), [exact], app, variants=variants, repeats=2).lines
    assert (plain.calls, long.calls, long.basis, long.suite) == (8, 8, "exact", "default.long")
    assert long.input_tokens > plain.input_tokens + 8 * 300

    simulator = ConversationSimulator([{"goal": "Get a refund."}], max_turns=4)
    chat = to_predict_fn(provider.model())
    suite = {"scorers": [Safety()], "predict_fn": chat, "judge_model": provider.model()}
    assert counts(plan(simulator, **suite)) == (12, 0)
    assert provider.requests == []
    evaluate(simulator, **suite)
    assert counts(plan(simulator, **suite)) == counts(evaluate(simulator, **suite).run.usage)


def test_an_unknown_price_is_not_zero(provider):
    planned = plan(answered(2), [Safety()], judge_model=provider.model("openai/our-own"))
    assert (planned.calls, planned.cost) == (2, None)


def test_the_change_that_could_be_seen_follows_clusters_and_not_rows():
    def seen(rows, **settings):
        return plan(rows, [exact], **settings).detectable_change

    assert seen(answered(400)) < seen(answered(50)) == seen(answered(50) * 2, repeats=4)
    assert seen(answered(400), limit=50) == seen(answered(50))
    assert seen(answered(3)) is None


def test_plan_refuses_what_a_run_refuses(evaluate):
    bad = ([{"inputs": {"query": "?"}}], [Correctness()], answer)
    with pytest.raises(SetupError) as planning:
        plan(*bad, gates=["corectness/mean > 0.5"])
    with pytest.raises(SetupError) as running:
        evaluate(*bad, gates=["corectness/mean > 0.5"])
    assert planning.value.problems == running.value.problems


@really_runs
@pytest.mark.parametrize("adapter", [DeepEval, Ragas])
def test_an_adapter_s_requests_are_counted(evaluate, start_provider, adapter):
    provider = start_provider(obliging)
    suite = {"scorers": [adapter(metric="Faithfulness")], "judge_model": provider.model()}

    cold = plan([row()], **suite)
    assert provider.requests == []
    calls = evaluate([row()], **suite).run.usage.calls
    warm = plan([row()], **suite)

    assert (cold.calls, cold.is_exact) == (calls, False)
    assert (counts(warm), warm.is_exact) == ((0, calls), True)


@pytest.mark.slow
def test_the_command_prints_an_upper_bound_for_a_suite_that_stops_early(provider):
    gates = [{"rule": "correctness/mean >= 0.5", "confidence": 0.95}]
    project = Project(rows=40, **judged_by(provider) | {"gates": gates, "stop_early": True})

    shown = command("plan", project.path)
    figures = json.loads(command("plan", project.path, "--json").stdout)

    assert "App: at most 40 calls." in shown.stdout
    assert (figures["calls"], figures["cost"], figures["is_upper_bound"]) == (40, None, True)
    assert (project.calls("app"), provider.requests, project.store.exists()) == (0, [], False)
