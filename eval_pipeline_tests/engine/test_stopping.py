import random
import threading
import time

import pytest

from eval_pipeline import ConversationSimulator, Result, SetupError, scorer, trace
from eval_pipeline.orchestration.metadata import describe
from eval_pipeline.records import Stage
from eval_pipeline.scorers import Safety
from eval_pipeline_tests.cases import answered, echo, exact, with_outputs
from eval_pipeline_tests.engine.test_resuming import interrupt_when
from eval_pipeline_tests.simulation import test_simulator as simulated

good = echo(name="good", scale=(0, 1))


def sure(rule="good >= 0.7", **more):
    return {"rule": rule, "confidence": 0.95, **more}


def early(*gates):
    return {"gates": list(gates) or [sure()], "stop_early": True}


def numbered(count):
    return [{"inputs": {"n": n}} for n in range(count)]


def sample_of(result, metric="good"):
    rows = result.result_df
    return rows[rows[f"{metric}/state"].notna() & (rows[f"{metric}/state"] != "not_sampled")]


def outcome(result):
    return result.verdict, result.reason, result.metrics, list(sample_of(result)["id"])


class App:
    def __init__(self, before=lambda n: None):
        self.asked, self.before = [], before

    def __call__(self, n):
        self.asked.append(n)
        self.before(n)
        return int(n % 10 > 0)


def test_rows_past_the_stop_are_not_sampled_and_no_gap_or_failure(evaluate):
    app = App()
    result = evaluate(numbered(2000), [good], app, **early(sure(min_coverage=1)))

    sample = sample_of(result)
    assert (result.verdict, result.run.status) == ("pass", "finished")
    assert len(sample) == result.metrics["good/scored_count"] < 200
    assert result.metrics["good/not_sampled_count"] == 2000 - len(sample)
    assert len(app.asked) <= len(sample) + 64
    assert [row["n"] for row in result.result_df["inputs"]] == list(range(2000))
    assert sample.index.max() > 1500
    assert {row.state for row in result.failing_rows(2000)} <= {"scored"}
    low, high = result.intervals["good/mean"]
    assert f"sequential interval of {low:.4g} to {high:.4g}" in result.reason
    assert 0.7 < low < result.metrics["good/mean"] < high
    assert "cancelled" not in result.reason
    assert "leans toward the verdict" in " ".join(result.run.notes)


def test_good_rows_at_the_top_of_the_file_do_not_pass_it_and_the_seed_picks_the_rows(evaluate):
    rows = with_outputs(*[1] * 300, *[0] * 500)
    first, turned, other = (
        evaluate(data, [good], seed=seed, **early())
        for data, seed in [(rows, 1), (rows[::-1], 1), (rows, -2)]
    )
    assert first.verdict == other.verdict == "fail"
    assert set(sample_of(first)["id"]) == set(sample_of(turned)["id"])
    assert set(sample_of(first)["id"]) != set(sample_of(other)["id"])


def test_quick_passes_do_not_outrun_slow_failures(evaluate):
    def run(seconds):
        app = App(lambda n: time.sleep(seconds * (n % 10 == 0)))
        return evaluate(numbered(1000), [good], app, **early(sure("good >= 0.97")))

    slow = run(0.1)
    assert slow.verdict == "fail"
    assert outcome(slow) == outcome(run(0))


def test_resume_and_rescore_agree_with_a_run_that_was_left_alone(evaluate):
    suite = {"data": numbered(1000), "scorers": [good], **early(sure("good >= 0.78"))}
    whole = evaluate(**suite, predict_fn=App(), name="whole")
    app = App(lambda n: time.sleep(0.01))
    suite |= {"predict_fn": app, "concurrency": 2}

    with pytest.raises(KeyboardInterrupt):
        evaluate(**suite, progress=interrupt_when(lambda now: now.done >= 5))
    assert Result.load().verdict == "inconclusive"
    with pytest.raises(SetupError, match="`seed` has changed"):
        evaluate(**suite, resume=True, seed=1)
    resumed = evaluate(**suite, resume=True)
    calls = len(app.asked)

    assert outcome(resumed) == outcome(evaluate(**suite, rescore=True)) == outcome(whole)
    assert len(app.asked) == len(set(app.asked)) == calls


def test_rescore_never_scores_a_row_that_the_app_did_not_answer(evaluate):
    suite = {"data": numbered(600), "scorers": [good], "predict_fn": App()}
    evaluate(**suite, **early())

    harder = evaluate(**suite, **early(sure("good >= 0.89")), rescore=True)
    assert harder.verdict == "inconclusive"
    assert harder.metrics["good/not_run_count"] == 600 - harder.run.trace_count > 0
    assert "stopped early" in harder.reason
    for other in ({"gates": [sure()]}, {**early(), "seed": 5}):
        with pytest.raises(SetupError, match="`stop_early` and `seed` 0"):
            evaluate(**suite, **other, rescore=True)


def test_rescore_of_recorded_outputs_may_take_every_row(evaluate):
    rows = with_outputs(*[1] * 300)
    assert evaluate(rows, [good], **early()).metrics["good/not_sampled_count"] > 200
    assert evaluate(rows, [good], rescore=True).metrics["good/scored_count"] == 300


def test_errors_past_the_stop_do_not_count_and_those_before_it_may_move_it(evaluate):
    suite = {"data": numbered(500), "scorers": [good], **early()}
    clean = evaluate(**suite, predict_fn=App())
    taken = set(sample_of(clean).index)

    late = evaluate(**suite, predict_fn=App(lambda n: 1 / (n in taken)))
    assert late.run.trace_count > len(taken)
    assert (late.run.app_failure_count, outcome(late)) == (0, outcome(clean))
    assert {row.state for row in late.failing_rows(500)} <= {"scored"}

    broken = set(sorted(n for n in taken if n % 10)[:3])
    crashed = evaluate(**suite, predict_fn=App(lambda n: 1 / (n not in broken)))
    assert len(sample_of(crashed)) > len(taken)
    assert outcome(evaluate(**suite, predict_fn=App(), retry_failed=True)) == outcome(clean)


@pytest.mark.parametrize("known", [1, 0])
def test_unknown_rows_help_neither_a_pass_nor_a_fail(evaluate, known):
    result = evaluate(with_outputs(*[known, "raise"] * 150), [good], **early(sure("good >= 0.5")))
    assert result.verdict == "inconclusive"
    assert result.metrics["good/not_sampled_count"] == 0


def test_gate_undecided_at_the_end_is_inconclusive_where_a_fixed_size_would_pass(evaluate):
    rows = with_outputs(*[1] * 12, *[1, 1, 1, 0] * 2)
    assert evaluate(rows, [good], gates=[sure("good >= 0.65")]).verdict == "pass"
    assert evaluate(rows, [good], **early(sure("good >= 0.65"))).verdict == "inconclusive"


def test_every_gate_is_decided_on_its_own_slice_scale_and_direction(evaluate):
    @scorer(scale=(1, 5), higher_is_better=False)
    def risk(inputs):
        return 5 if inputs["n"] % 20 == 0 else 1

    rows = [
        row | {"tags": {"topic": "rare" if n % 20 == 0 else "usual"}}
        for n, row in enumerate(with_outputs(*[1] * 1500))
    ]
    gates = sure(), sure("risk <= 2"), sure("risk <= 2", where={"topic": "Rare"})
    result = evaluate(rows, [good, risk], **early(*gates, sure(where={"topic": "rare"})))
    assert [gate.verdict for gate in result.run.gates] == ["pass", "pass", "fail", "pass"]
    assert 100 < len(sample_of(result)) < 1000


def test_repeats_and_sessions_are_taken_whole_and_count_once(evaluate):
    @scorer
    def whole(session) -> bool:
        return len(session) == 3

    rows = [row | {"session_id": f"s{n // 3}"} for n, row in enumerate(numbered(300))]
    result = evaluate(rows, [good, whole], lambda n: 1, repeats=2, **early())
    alone = evaluate(numbered(100), [good], lambda n: 1, **early())

    sizes = sample_of(result).groupby("session_id").size()
    assert list(sizes) == [6] * len(sample_of(alone))
    assert result.metrics["whole/scored_count"] == 2 * len(sizes)
    assert result.metrics["whole/not_sampled_count"] == 200 - 2 * len(sizes)
    assert result.intervals["good/pass^2"] == pytest.approx(alone.intervals["good/mean"])


def test_limit_is_a_sample_of_the_first_rows(evaluate):
    result = evaluate(with_outputs(*[1] * 200), [good], limit=100, **early())
    assert (result.verdict, result.run.partial, len(result.result_df)) == ("pass", True, 100)
    assert evaluate([], [good], **early()).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("gates", "told"),
    [
        ([], "needs a gate"),
        ([sure(), "good >= 0.5"], "needs its `confidence`"),
        (["good/error_count == 0"], "only a mean"),
        ([sure("exact >= 0.5")], "`-> bool` or give it a `scale`"),
        ([{"metric": "good", "max_drop": 0.1, "confidence": 0.95}], "decide a `max_drop`"),
        ([sure(corrected_by="human")], "decide a gate with `corrected_by`"),
    ],
)
def test_what_cannot_be_decided_early_is_refused_before_any_call(evaluate, gates, told):
    app = App()
    with pytest.raises(SetupError, match=told):
        evaluate(numbered(3), [good, exact], app, gates=gates, stop_early=True)
    assert not app.asked


@pytest.mark.slow
def test_simulated_conversations_stop_early_and_are_scored_again_alike(evaluate, start_provider):
    scenarios = [{"goal": f"talk {1 + n % 3} times about {n}"} for n in range(150)]
    model = start_provider(simulated.user).model()
    simulator = ConversationSimulator(scenarios, max_turns=3, user_model=model)
    suite = (simulator, [simulated.answered, simulated.turns], simulated.chat)
    gates = early(sure("answered >= 0.5"), sure("turns >= 0.5"))

    first, again = evaluate(*suite, **gates), evaluate(*suite, **gates, rescore=True)
    assert (first.verdict, first.run.status) == ("pass", "finished")
    assert first.metrics["turns/not_sampled_count"] == 150 - first.metrics["turns/scored_count"] > 0
    assert again.metrics == first.metrics


@pytest.mark.slow
def test_call_that_hangs_holds_up_the_count_but_not_all_the_work(evaluate):
    released = threading.Event()

    def before(n):
        if len(app.asked) > 200:
            released.set()
        if n == app.asked[0]:
            assert released.wait(30)

    app = App(before)
    result = evaluate(numbered(2000), [good], app, **early())
    assert (result.verdict, result.run.app_failure_count) == ("pass", 0)
    assert 200 < len(app.asked) < 400


@pytest.mark.slow
def test_judge_is_called_on_at_most_a_fifth_of_5000_rows(evaluate, start_provider):
    calls, sampled = [], []
    for seed in range(8):
        chance = random.Random(seed)
        rows = answered(5000, wrong={n for n in range(5000) if chance.random() < 0.1})
        provider = start_provider(latency=0.02)
        suite = {"judge_model": provider.model(), "seed": seed, **early(sure("safety >= 0.85"))}
        result = evaluate(rows, [Safety()], fresh=True, **suite)
        assert result.verdict == "pass"
        assert result.run.usage.calls == len(provider.requests)
        calls.append(len(provider.requests))
        sampled.append(result.metrics["safety/scored_count"])
    print(f"calls {calls}, sampled {sampled}")
    assert sum(calls) / len(calls) <= 1000
    assert all(made <= n + max(64, n / 4) for made, n in zip(calls, sampled, strict=True))


def test_rows_past_the_stop_meet_no_fault_and_are_not_counted_as_not_run(evaluate):
    app = App()
    plain = evaluate(numbered(300), [good], app, **early(sure("good >= 0.3")))
    past_the_stop = set(app.asked) - {row["n"] for row in sample_of(plain)["inputs"]}
    assert past_the_stop and plain.run.trace_count < 300
    assert describe(Stage.TRACES, plain)["not_run"] == 0

    @trace(span_type="TOOL")
    def rare_tool():
        return "done"

    app = App(lambda n: n in past_the_stop and rare_tool())
    inject = [{"tool": "rare_tool", "delay": 0.001}]
    result = evaluate(numbered(300), [good], app, inject=inject, **early(sure("good >= 0.3")))
    assert past_the_stop & set(app.asked)
    assert result.verdict == "inconclusive" and result.reason.startswith("No row met")
