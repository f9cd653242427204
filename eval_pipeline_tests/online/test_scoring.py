import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from eval_pipeline import Failure, SetupError, Suite, scorer
from eval_pipeline.online.scoring import score_batch
from eval_pipeline.records.runs import new_run_id
from eval_pipeline.scorers import Composite, Guidelines, get_scorer
from eval_pipeline.store import Store
from eval_pipeline_tests.fake_provider import Failure as Refusal
from eval_pipeline_tests.fake_provider import verdict
from eval_pipeline_tests.online.batches import (
    batch_of,
    ids_in,
    is_right,
    is_short,
    scored,
    suite_of,
    traced,
)
from eval_pipeline_tests.projects import wait_until

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)
PRICE = {"input": 100, "output": 100}


def polite(**options):
    return Guidelines(**{"name": "polite", "guidelines": "Be polite."} | options)


def priced(provider):
    return provider.model(price=PRICE, parameters={"max_tokens": 50})


def test_trace_that_does_not_suit_a_scorer_is_skipped_with_the_reason():
    @scorer
    def as_expected(outputs, expectations) -> bool:
        return outputs == expectations["answer"]

    @scorer
    def is_brief(session) -> bool:
        return len(session) < 3

    traces = [
        traced(0, expectations={"answer": "Fine."}),
        traced(1),
        traced(2, None, Failure("APP_ERROR", "It broke.")),
        traced(3, None),
    ]
    suite = suite_of(as_expected, is_brief, is_right, gates=["is_right/mean >= 1"], repeats=3)
    file, run_id = batch_of(traces), new_run_id()
    result = score_batch(suite, file, run_id)

    rows = result.result_df
    assert list(rows["as_expected/state"]) == ["scored", "skipped", "skipped", "skipped"]
    assert "needs `expectations`" in rows["as_expected/rationale"][1]
    assert list(rows["is_right/state"]) == ["scored", "scored", "app_failed", "skipped"]
    assert set(rows["is_brief/state"]) == {"skipped"}
    assert list(rows.id) == [trace.trace_id for trace in traces]
    assert (result.run.suite, result.run.gates) == ("shop :: watch", [])
    file.unlink()
    assert score_batch(suite_of(), file, run_id).run == result.run


def test_batch_with_no_scorer_and_no_readable_trace_is_finished():
    deep = "x"
    for _ in range(200):
        deep = [deep]
    run = scored(suite_of(), [traced(0, deep)]).run
    assert (run.status, run.set_aside_count, run.verdict) == ("finished", 1, "inconclusive")


def test_higher_rate_takes_a_superset_and_sessions_stay_whole():
    traces = [
        traced(n, session_id=f"s{n // 4}" if n < 200 else None, tags={"eu": n % 2})
        for n in range(600)
    ]
    is_short.register().start(0.6)
    is_short.register("in_eu").start(0.6, "tags.eu = 1")
    result = scored(suite_of(is_right, sample="20%"), traces)

    few, many = ids_in(result, "is_right"), ids_in(result, "is_short")
    assert few < many and 80 < len(few) < 160 and 310 < len(many) < 410
    assert ids_in(result, "in_eu") == {each for each in many if int(each[6:]) % 2}
    assert result.metrics["is_right/not_sampled_count"] == 600 - len(few)
    assert set(result.result_df[:200].groupby("session_id")["is_right/state"].nunique()) == {1}
    rates = "SELECT DISTINCT scorer, sample_rate FROM {feedback} WHERE state = 'scored'"
    assert dict(result.journal.query(rates)) == {"is_right": 0.2, "is_short": 0.6, "in_eu": 0.6}


def test_member_is_scored_wherever_its_composite_is():
    Composite(name="both", scorers=[is_right, is_short]).register().start(0.7)
    result = scored(suite_of(is_right, sample=0.1), map(traced, range(50)))
    assert ids_in(result, "both") == ids_in(result, "is_right") != set()
    assert result.metrics["both/mean"] == 1


def test_registered_scorer_that_no_longer_loads_fails_alone():
    Path("gone_checks.py").write_text("def fine(outputs) -> bool:\n    return True\n")
    Path("suite.yaml").write_text("name: shop\ndata: x.csv\nscorers: [gone_checks.py:fine]")
    suite = Suite.load("suite.yaml")
    suite.scorers[0].register(suite=suite).start(1)
    Path("gone_checks.py").unlink()
    del sys.modules["gone_checks"]
    polite().register().start(1)

    result = scored(suite_of(is_right), [traced(0)])
    assert (result.run.status, result.metrics["is_right/mean"]) == ("finished", 1)
    assert result.metrics["fine/error_count"] == result.metrics["polite/error_count"] == 1
    assert "`fine` cannot be used" in result.run.notes[1] and "judge_model" in result.run.notes[0]


@pytest.mark.slow
def test_mended_judge_finishes_a_stopped_batch_on_the_same_sample(start_provider):
    broken, sound = start_provider(lambda _: Refusal(401)), start_provider()
    file, run_id = batch_of(map(traced, range(20))), new_run_id()
    first = score_batch(
        suite_of(polite(), is_right, judge_model=broken.model(), sample=0.5), file, run_id
    )
    assert first.run.status == "stopped"
    taken = ids_in(first, "is_right")

    edited = suite_of(polite(guidelines="Be kind."), is_short, judge_model=sound.model())
    result = score_batch(edited, file, run_id)
    assert result.run.status == "finished" and result.run.scorers.keys() == {"polite", "is_right"}
    assert ids_in(result, "polite") == ids_in(result, "is_right") == taken
    assert len(sound.requests) == len(taken)


def test_daily_cap_holds_for_runs_at_once_and_is_whole_again_the_next_day(provider):
    cap = 0.5
    suite = suite_of(
        polite(), is_right, judge_model=priced(provider), sample={"max_daily_cost": cap}
    )

    def score(start, now=NOON, count=20):
        return scored(suite, map(traced, range(start, start + count)), clock=lambda: now)

    with ThreadPoolExecutor(2) as pool:
        results = [*pool.map(score, (0, 100)), score(200)]
    assert cap / 2 < sum(result.run.usage.cost for result in results) <= cap
    late = results[-1]
    assert {result.run.status for result in results} == {"finished"}
    assert (late.metrics["polite/not_run_count"], late.metrics["is_right/scored_count"]) == (20, 20)
    assert late.verdict == "inconclusive" and "max_daily_cost" in late.reason
    assert score(300, NOON + timedelta(hours=12), 2).metrics["polite/scored_count"] == 2


def test_cap_is_refused_for_a_model_with_no_price(provider):
    model = provider.model("openai/unheard-of")
    with pytest.raises(SetupError, match=r"price of `openai/unheard-of` is unknown"):
        scored(suite_of(polite(), judge_model=model, sample={"max_daily_cost": 1}), [traced(0)])
    assert not provider.requests


def killed_after(provider, requests, file, run_id, **settings):
    Path("suite.yaml").write_text(json.dumps({"name": "shop", "watch": "inbox"} | settings))
    code = (
        "from eval_pipeline import Suite; from eval_pipeline.online.scoring import score_batch\n"
        f"score_batch(Suite.load('suite.yaml'), {str(file)!r}, {run_id!r})"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            wait_until(lambda: len(provider.requests) >= requests)
        finally:
            process.kill()


@pytest.mark.slow
def test_killed_batch_is_finished_as_it_began_despite_edits(start_provider):
    provider = start_provider(lambda _: verdict("yes", delay=0.1))
    polite().register().start(0.5)
    file, run_id = batch_of(map(traced, range(80))), new_run_id()
    killed_after(provider, 12, file, run_id, judge_model=provider.model(), concurrency=2)
    assert Store().find(run_id)[0].status == "interrupted"

    polite(guidelines="Be rude.").register().update(1, "name = 'other'")
    assert get_scorer("polite").scorer_version == 2
    result = score_batch(suite_of(is_right, judge_model=provider.model()), file, run_id)
    count = result.metrics["polite/scored_count"]
    assert 25 < count < 55 and result.journal.query("SELECT count(*) FROM {feedback}") == [(80,)]
    assert count <= len(provider.requests) <= count + 2
    assert not any("Be rude." in request.text for request in provider.requests)


@pytest.mark.slow
def test_daily_cap_holds_across_a_kill(start_provider):
    provider = start_provider(lambda _: verdict("yes", delay=0.2))
    polite().register().start(1)
    settings = {"judge_model": priced(provider), "sample": {"max_daily_cost": 1.0}}
    file, run_id = batch_of(map(traced, range(100, 300))), new_run_id()
    killed_after(provider, 8, file, run_id, **settings)

    other = scored(suite_of(**settings), map(traced, range(300, 500)))
    resumed = score_batch(suite_of(**settings), file, run_id)
    each = other.run.usage.cost / other.run.usage.calls
    assert resumed.run.status == "finished" and len(provider.requests) * each <= 1.0
