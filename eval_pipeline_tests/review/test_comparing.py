import json

import pytest

from eval_pipeline import Failure, SetupError, Span, Trace, compare, scorer
from eval_pipeline.scorers import Guidelines
from eval_pipeline_tests.cases import answered, echo, with_outputs
from eval_pipeline_tests.projects import command


def rows(*outputs, start=0):
    return [{"id": f"r{n}", "inputs": {"n": n}, "outputs": o} for n, o in enumerate(outputs, start)]


def giving(outputs):
    """An app, which crashes where its output is "crash"."""

    def app(n):
        if outputs[n] == "crash":
            raise RuntimeError("the app broke")
        return outputs[n]

    return app


def questions(count):
    return [{"id": f"r{n}", "inputs": {"n": n}} for n in range(count)]


def test_two_models_on_gsm8k_differ_as_published(evaluate, public_data):
    lines = (public_data / "gsm8k/example_model_solutions.jsonl").read_text().splitlines()

    @scorer
    def correctness(outputs, expectations):
        def final(text):
            return text.splitlines()[-1].partition("A: ")[2].replace(",", "").strip()

        return final(outputs) == final(expectations["truth"])

    def run(model):
        data = (
            {
                "inputs": {"question": row["question"]},
                "outputs": row[model]["solution"],
                "expectations": {"truth": row["ground_truth"]},
            }
            for row in map(json.loads, lines)
        )
        return evaluate(data, [correctness], store="elsewhere").run_id

    runs = run("6b_verification"), run("175b_finetuning")
    change = compare(*runs, store="elsewhere")["correctness"]

    assert (len(change.improved), len(change.regressed)) == (106, 65)
    assert round(change.p_value, 6) == round(change.p_adjusted, 6) == 0.002129
    assert (change.word, change.test) == ("better", "McNemar")
    assert 0 < change.interval[0] < change.difference == pytest.approx(41 / 660)


def test_crashes_count_against_the_candidate(evaluate):
    before = evaluate(questions(20), [echo()], giving([True] * 12 + [False] * 8))
    after = evaluate(questions(20), [echo()], giving(["crash"] * 8 + [True] * 11 + [False]))
    comparison = compare(after, before)
    change = comparison["echo"]

    assert (change.baseline, change.candidate) == (12 / 20, 11 / 20)
    assert (len(change.improved), len(change.regressed), change.word) == (7, 8, "no clear change")
    assert "failed on 8 of the candidate's rows" in repr(comparison)
    assert "could have shown a change of about 0.7" in repr(comparison)

    broken = evaluate(questions(20), [echo()], giving(["crash"] * 20))
    assert compare(broken, before)["echo"].word == "worse"


def test_a_changed_judge_is_refused_alone_until_the_baseline_is_scored_again(evaluate, provider):
    def run(guideline="Be polite.", model="openai/gpt-4o-mini", **options):
        scorers = [Guidelines(name="tone", guidelines=guideline), scorer(bool_of)]
        return evaluate(answered(3), scorers, judge_model=provider.model(model), **options)

    def bool_of(outputs):
        return bool(outputs)

    before, reworded = run(), run("Be brief.")
    for after in (reworded, run(model="openai/gpt-4o")):
        comparison = compare(after, before)
        assert list(comparison) == ["bool_of"] and "tone" not in comparison
        with pytest.raises(SetupError, match=f"--rescore --from {before.run_id}"):
            comparison["tone"]
    assert compare(reworded, run("Be brief.", rescore=before.run_id))["tone"].difference == 0

    run_again, run_a_third_time = run(), run()
    cost = compare(run_a_third_time, run_again).spending.judge_cost
    assert run_again.run.usage.cost == 0 < before.run.usage.cost
    assert cost.candidate == cost.baseline == pytest.approx(before.run.usage.cost / 3)


def test_rows_pair_despite_another_system_prompt_and_another_order(evaluate):
    def data(system, wrong, order):
        return [
            {
                "inputs": {
                    "messages": [
                        {"role": "system", "content": system},
                        {"role": "user", "content": f"q{n}"},
                    ]
                },
                "outputs": n != wrong,
            }
            for n in order
        ]

    before = evaluate(data("Be kind.", 2, range(10)), [echo()])
    after = evaluate(data("Be brief.", 7, [3, 9, 0, 7, 1, 8, 2, 6, 4, 5]), [echo()])
    comparison, ids = compare(after, before), before.result_df["id"]

    assert comparison["echo"].rows == 10
    assert comparison.only_in_baseline == comparison.only_in_candidate == []
    assert (comparison["echo"].improved, comparison["echo"].regressed) == ([ids[2]], [ids[7]])


def test_repeats_are_averaged_and_a_session_counts_once(evaluate):
    before = evaluate(questions(4), [echo()], giving([False] * 4), repeats=2)
    after = evaluate(questions(4), [echo()], giving([True] * 4), repeats=5)
    repeated = compare(after, before)["echo"]

    def sessions(value):
        data = [row | {"session_id": f"s{n // 5}"} for n, row in enumerate(rows(*[value] * 20))]
        return evaluate(data, [echo()])

    turns = compare(sessions(True), sessions(False))["echo"]

    assert (repeated.rows, turns.rows) == (4, 20)
    for change in (repeated, turns):
        assert (change.difference, change.test, change.detectable) == (1, "sign-flip", None)
        assert (change.p_value, change.word) == (pytest.approx(2 / 16), "no clear change")


def test_unknown_rows_that_could_overturn_a_change_keep_it_unclear(evaluate):
    before = evaluate(rows(*[False] * 12, *[True] * 8), [echo()])
    few, many = (
        compare(evaluate(rows(*[True] * (20 - n), *["raise"] * n), [echo()]), before)["echo"]
        for n in (1, 8)
    )

    assert (few.word, few.unknown) == ("better", ["r19"])
    assert many.p_adjusted < 0.05 and len(many.unknown) == 8
    assert (many.word, many.could_be_overturned) == ("no clear change", True)


def test_each_metric_has_its_own_direction_and_the_word_follows_the_adjusted_p(evaluate):
    def picking(key, **options):
        return scorer(lambda outputs: outputs[key], name=key, **options)

    shared = [picking("ok"), picking("words", higher_is_better=False), picking("same")]
    old = [{"ok": n > 5, "words": 50 + n, "same": 0.7, "old": 1} for n in range(13)]
    new = [{"ok": True, "words": 40, "same": 0.7, "new": 1} for _ in range(13)]
    before = evaluate(rows(old[0], *old[:12], start=-1), [*shared, picking("old")])
    comparison = compare(evaluate(rows(*new), [*shared, picking("new")]), before.run_id)
    ok, words, same = comparison["ok/mean"], comparison["words"], comparison["same"]

    assert (ok.p_value, ok.p_adjusted) == pytest.approx((2 / 64, 4 / 64))
    assert ok.word == "no clear change"
    assert (words.word, words.difference, len(words.improved)) == ("better", -15.5, 12)
    assert same.interval[0] < 0 < same.interval[1] and same.p_value == 1
    assert sorted(comparison.refused) == ["new", "old"]
    assert (comparison.only_in_candidate, comparison.only_in_baseline) == (["r12"], ["r-1"])


def test_cost_and_latency_are_the_apps_own_on_rows_that_both_runs_answered(evaluate):
    def recorded(cost, milliseconds, crashes=()):
        for n in range(4):
            span = Span(
                "app",
                start_time_ns=10**9,
                end_time_ns=10**9 + (1 if n in crashes else milliseconds * 10**6),
                inputs={"n": n},
                outputs=True,
                error=Failure("APP_ERROR", "It broke.") if n in crashes else None,
                cost=None if n in crashes else cost,
            )
            yield Trace([span])

    before = evaluate(recorded(0.01, 200), [echo()])
    spending = compare(evaluate(recorded(0.03, 500, crashes=[0, 1]), [echo()]), before).spending

    assert spending.app_cost.difference == pytest.approx(0.02)
    assert spending.median_latency.difference == pytest.approx(0.3)
    assert spending.judge_cost.candidate == 0


@pytest.mark.slow
def test_the_command_prints_a_table_or_json_and_exits_3_with_nothing_to_compare(evaluate):
    before = evaluate(rows(*[False] * 8, True), [echo()]).run_id
    other = evaluate(rows(True, start=50), [echo()]).run_id
    evaluate(rows(*[True] * 8, False), [echo()])

    told = command("compare", "latest", before).stdout
    change = json.loads(command("compare", "latest", before, "--json").stdout)["metrics"]["echo"]
    unrelated = command("compare", other, before)

    assert "better" in told and "8 improved: r0, r1, r2, r3, r4 and 3 more" in told
    assert (change["word"], change["regressed"], len(change["interval"])) == ("better", ["r8"], 2)
    assert unrelated.returncode == 3 and "share no id" in unrelated.stdout


def test_a_run_compared_with_itself_says_so(evaluate):
    result = evaluate(with_outputs(True, False), [echo()])

    assert "the baseline itself" in str(compare(result, result))
