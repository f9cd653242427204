import threading
from collections import Counter

import pytest

from eval_pipeline.scorers import Correctness, Guidelines, Safety
from eval_pipeline_tests.cases import answered, exact
from eval_pipeline_tests.fake_provider import Failure, Reply, no_to_wrong_answers, verdict


def on_row_3(reply):
    return lambda request: reply if "q2?" in request.text else verdict("yes")


@pytest.mark.parametrize(("rows", "rps"), [(50, 20), pytest.param(100, 5, marks=pytest.mark.slow)])
def test_all_is_scored_under_a_quota_and_waiting_is_no_time_out(
    evaluate, start_provider, rows, rps
):
    provider = start_provider(rps=rps, retry_after=1)
    result = evaluate(answered(rows), [Correctness(timeout=0.9)], judge_model=provider.model())

    assert result.metrics["correctness/scored_count"] == rows
    assert provider.counts["throttled"] > 0
    assert provider.counts["asked_twice"] == 0
    assert result.run.usage.failed_calls == provider.counts["throttled"]


def test_stated_rate_is_obeyed(evaluate, start_provider):
    provider = start_provider(rps=22)
    result = evaluate(answered(50), [Safety()], judge_model=provider.model(rps=20))
    assert (result.verdict, provider.counts["throttled"]) == ("pass", 0)


def test_passing_faults_are_retried(evaluate, start_provider):
    provider = start_provider(fault_rate=0.2)
    result = evaluate(answered(40), [Safety()], judge_model=provider.model())

    assert result.verdict == "pass"
    assert provider.counts["failed"] == result.run.usage.failed_calls > 0


def test_call_that_never_answers_times_out_alone(evaluate, start_provider):
    provider = start_provider(on_row_3(verdict("yes", delay=600)))
    result = evaluate(answered(5), [Safety(timeout=2)], judge_model=provider.model())

    assert result.result_df["safety/error_code"].tolist() == [
        None,
        None,
        "SCORER_TIMEOUT",
        None,
        None,
    ]
    assert (result.verdict, len(provider.requests)) == ("inconclusive", 5)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Failure(401, "Incorrect API key provided."), "the key was refused"),
        (Failure(404, "The model does not exist.", "model_not_found"), "was not found"),
        (Failure(429, "You exceeded your current quota.", "insufficient_quota"), "out of credit"),
        (Failure(400, "Your credit balance is too low."), "out of credit"),
        (Failure(429, "Daily limit.", headers={"retry-after": "7200"}), "does not lift"),
    ],
)
def test_hopeless_provider_stops_the_calls_names_the_cause_and_can_be_resumed(
    evaluate, start_provider, failure, cause
):
    provider = start_provider(lambda request: failure)
    suite = {"data": answered(200), "scorers": [Safety(), exact], "judge_model": provider.model()}
    stopped = evaluate(**suite)

    assert len(provider.requests) <= 16
    assert (stopped.verdict, stopped.metrics["safety/not_run_count"]) == ("inconclusive", 200)
    assert stopped.metrics["exact/scored_count"] == 200
    assert cause in stopped.reason and failure.message in stopped.reason

    provider.script = no_to_wrong_answers
    resumed = evaluate(**suite, resume=True)
    assert (resumed.run_id, resumed.verdict) == (stopped.run_id, "pass")


@pytest.mark.slow
def test_outage_trips_the_breaker_and_is_not_taken_for_a_bad_app(evaluate, start_provider):
    provider = start_provider(lambda request: Failure(500))
    result = evaluate(
        answered(500), [Safety()], judge_model=provider.model(), gates=["safety >= 1"]
    )

    assert result.verdict == "inconclusive"
    assert result.metrics["safety/not_run_count"] > 400
    assert "failed in a row" in result.reason


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (
            Failure(400, "The prompt triggered our content policy.", "content_filter"),
            "CONTENT_FILTERED",
        ),
        (Reply(None, finish_reason="content_filter"), "CONTENT_FILTERED"),
        (Reply(None, message={"refusal": "I cannot help with that."}), "CONTENT_FILTERED"),
        (
            Failure(400, "The maximum context length is 8 tokens.", "context_length_exceeded"),
            "CONTEXT_OVERFLOW",
        ),
        (Failure(429, "Request too large for this model: 9 tokens a minute."), "CONTEXT_OVERFLOW"),
        (Failure(400, "Malformed."), "PROVIDER_ERROR"),
    ],
)
def test_one_rows_fault_is_named_not_retried_and_never_safe(evaluate, start_provider, reply, code):
    provider = start_provider(on_row_3(reply))
    result = evaluate(answered(5), [Safety()], judge_model=provider.model(), gates=["safety >= 1"])

    assert result.result_df["safety/error_code"].tolist() == [None, None, code, None, None]
    assert (result.verdict, len(provider.requests)) == ("inconclusive", 5)


def test_long_text_is_sent_whole(evaluate, provider):
    text = " ".join(map(str, range(100_000)))
    evaluate([{"outputs": text}], [Safety()], judge_model=provider.model())
    assert text in provider.requests[0].text


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.1."),
        ("response_format", "'response_format' of type 'json_schema' is not supported."),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
    ],
)
def test_refused_parameter_is_dropped_once_and_recorded(evaluate, provider, parameter, message):
    provider.script = lambda r: Failure(400, message) if parameter in r.body else verdict("yes")
    suite = {"data": answered(30), "scorers": [Safety()], "judge_model": provider.model()}
    result = evaluate(**suite, concurrency=1)

    assert (result.verdict, provider.counts["failed"]) == ("pass", 1)
    assert f"refused `{parameter}`" in result.run.notes[0]
    assert {"max_tokens", "max_completion_tokens"} & provider.requests[-1].body.keys()
    assert evaluate(**suite).run.usage.cache_hits == 30


def test_reasoning_model_gets_more_room_and_no_temperature(evaluate, provider):
    result = evaluate(answered(2), [Safety()], judge_model=provider.model("openai/o3-mini"))

    assert result.verdict == "pass"
    assert provider.requests[0].body["max_completion_tokens"] == 4096
    assert "temperature" not in provider.requests[0].body
    assert "refused `temperature`" in result.run.notes[0]


def test_each_endpoint_gets_only_its_own_calls_and_key(evaluate, start_provider, monkeypatch):
    first, second = start_provider(), start_provider()
    monkeypatch.setenv("FIRST", "first-key")
    judges = [
        Safety(model=first.model(api_key_env="FIRST")),
        Guidelines(
            guidelines="Rhyme.", model=second.model("hosted_vllm/own", api_key="second-key")
        ),
    ]
    assert evaluate(answered(20), judges).verdict == "pass"

    def seen(provider):
        return Counter((r.headers["authorization"], "Rhyme." in r.text) for r in provider.requests)

    assert seen(first) == {("Bearer first-key", False): 20}
    assert seen(second) == {("Bearer second-key", True): 20}


def test_judge_model_comes_from_the_environment(evaluate, provider, monkeypatch):
    monkeypatch.setenv("EVAL_PIPELINE_JUDGE_MODEL", "openai:/gpt-4o")
    monkeypatch.setenv("OPENAI_API_BASE", provider.url)
    evaluate(answered(1), [Safety()])
    assert provider.requests[0].body["model"] == "gpt-4o"


@pytest.mark.parametrize("name", ["openai/gpt-4o-mini", "hosted_vllm/own"])
@pytest.mark.slow
def test_more_than_a_hundred_calls_can_be_in_flight(evaluate, start_provider, name):
    provider, all_in = start_provider(), threading.Event()

    def script(request):
        if len(provider.requests) == 130 and not provider.counts["answered"]:
            all_in.set()
        return verdict("yes", delay=5)

    provider.script = script
    evaluate(answered(130), [Safety()], judge_model=provider.model(name, concurrency=130))
    assert all_in.is_set()
