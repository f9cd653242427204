import sys
import time
from pathlib import Path

import pytest

from eval_pipeline import SetupError, Suite, plan
from eval_pipeline.scorers import Correctness
from eval_pipeline_tests.cases import answer, exact, questions

SOURCE = """
from collections import Counter
from eval_pipeline.pacing import BreakerRule, RateLimit

SENT = Counter()

class Steady(RateLimit):
    def __init__(self, service, gap=0):
        super().__init__(service)
        self.gap, self.next = gap, 0
    def delay(self, now):
        return self.next - now
    def sent(self, now):
        self.next = now + self.gap
        SENT[self.service] += 1

class Touchy(BreakerRule):
    def failed(self, why):
        return "one failure is enough"

class Raises(RateLimit):
    def delay(self, now):
        return 1 / 0

class Mute(RateLimit):
    def delay(self, now):
        pass

class Late(Touchy):
    calls = 0
    def succeeded(self):
        self.calls += 1
        if self.calls == 3:
            raise KeyError("late")
"""
ENTRY_POINTS = """
[eval_pipeline.rate_limits]
steady = acme_pace:Steady
raises = acme_pace:Raises
mute = acme_pace:Mute
misplaced = acme_pace:Touchy
missing = acme_pace:Missing
adaptive = acme_pace:Raises
[eval_pipeline.breakers]
touchy = acme_pace:Touchy
late = acme_pace:Late
"""


@pytest.fixture(autouse=True)
def distribution(tmp_path, monkeypatch):
    info = tmp_path / "site" / "acme_pace-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-pace\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (info.parent / "acme_pace.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(info.parent)
    yield
    sys.modules.pop("acme_pace", None)


def suite(rows=3, **fields):
    return Suite(**{"data": questions(rows), "predict_fn": answer, "scorers": [exact]} | fields)


def test_a_packages_rate_limit_paces_the_app_and_the_model(evaluate, provider):
    called_at = []

    def app(question):
        called_at.append(time.monotonic())
        return answer(question)

    policies = {"rate_limit": {"steady": {"gap": 0.1}}}
    judged = {"scorers": [Correctness()], "judge_model": provider.model()}
    result = evaluate(suite(4, predict_fn=app, policies=policies, **judged))

    assert result.passed
    assert max(called_at) - min(called_at) > 0.2
    sent = sys.modules["acme_pace"].SENT
    assert sent == {"the app": 4, "openai/gpt-4o-mini": 4}


def test_a_stated_rate_holds_under_a_policy_that_never_waits(evaluate, provider):
    model = provider.model(rps=10)
    policies = {"rate_limit": "steady"}
    result = evaluate(suite(6, scorers=[Correctness()], judge_model=model, policies=policies))

    span = "SELECT epoch(max(created_at) - min(created_at)) FROM model_calls"
    assert result.store.sql(span)[1][0][0] > 0.3


def test_a_packages_breaker_stops_the_calls(evaluate):
    calls = []

    def down(question):
        calls.append(question)
        raise type("Down", (Exception,), {"status_code": 503})

    result = evaluate(suite(8, predict_fn=down, concurrency=1, policies={"breaker": "touchy"}))

    assert (len(calls), result.verdict) == (1, "inconclusive")
    assert "Calls to the app stopped: one failure is enough" in result.reason


@pytest.mark.parametrize(
    ("policies", "told"),
    [
        ({"rate_limit": "raises"}, "rate limit `raises`, for the app, raised in `delay`: Zero"),
        ({"rate_limit": "mute"}, "returned None from `delay`"),
        ({"breaker": "late"}, "breaker `late`, for the app, raised in `succeeded`"),
    ],
)
def test_a_faulty_policy_is_named_and_never_passes_even_after_the_last_row(
    evaluate, policies, told
):
    result = evaluate(suite(policies=policies, gates=["exact/mean >= 0.1"]))

    assert result.verdict == "inconclusive"
    assert result.reason.count(told) == 1


@pytest.mark.parametrize(
    ("policies", "told"),
    [
        ({"rate_limit": "stedy"}, "no rate limit `stedy`. Did you mean `steady`?"),
        ({"breaker": "steady"}, "no breaker `steady`"),
        ({"rate_limit": "misplaced"}, "no subclass of eval_pipeline.pacing.RateLimit"),
        ({"rate_limit": "missing"}, "of the package `acme-pace`, cannot be loaded"),
        ({"rate_limit": {"steady": {"gaps": 1}}}, "cannot be made.*gaps"),
        ({"rate_limit": {"adaptive": {"gap": 1}}}, "takes no options"),
        ({"rate_limit": {"steady": 5}}, "one name with its options"),
    ],
)
def test_a_bad_choice_is_refused_before_any_call(evaluate, policies, told):
    for start in (evaluate, plan):
        with pytest.raises(SetupError, match=told):
            start(suite(predict_fn=lambda question: Path("called").touch(), policies=policies))
    assert not Path("called").exists()


def test_a_package_cannot_take_the_name_of_ours(evaluate):
    assert evaluate(suite(policies={"rate_limit": "adaptive"})).passed
