import pytest

from eval_pipeline import SetupError, to_predict_fn
from eval_pipeline.records import Failure, Span, Trace
from eval_pipeline.scorers import Cost, Latency, TokenUsage
from eval_pipeline_tests.cases import answered, questions
from eval_pipeline_tests.fake_provider import Reply

SECOND = 10**9


def traced(*spans, seconds=1, outputs="a"):
    times = {"start_time_ns": SECOND, "end_time_ns": int((1 + seconds) * SECOND)}
    return Trace([Span("app", "app", inputs="q", outputs=outputs, **times), *spans])


def call(parent_id="app", **fields):
    return Span("chat", parent_id=parent_id, span_type="LLM", **fields)


def test_limit_is_the_pass_rule_and_the_unmeasured_is_neither_zero_nor_a_pass(evaluate):
    paid = {"input_tokens": 90, "output_tokens": 10, "cost": 0.25}
    traces = [
        traced(call(**paid)),
        traced(call(**paid), call(**paid), seconds=2.5),
        traced(seconds=0),
        traced(call(**paid), call()),
        traced(call(input_tokens=5, output_tokens=5, model="our-own-model")),
        traced(call(**paid), outputs=""),
    ]
    result = evaluate(traces, [Latency(limit=1), TokenUsage(limit=100), Cost(limit=0.25)])

    table = result.result_df.fillna(-1)
    assert list(table["latency/value"]) == [1, 2.5, -1, 1, 1, -1]
    assert list(table["token_usage/value"]) == [100, 200, -1, -1, 10, -1]
    assert list(table["cost/value"]) == [0.25, 0.5, -1, -1, -1, -1]
    assert "`our-own-model` is unknown" in table["cost/error_message"][4]
    assert [summary.failing for summary in result.run.summaries] == [1, 1, 1]
    assert result.verdict == "fail"


def test_wrapped_and_failed_calls_leave_the_sum_known():
    trace = traced(
        call(span_id="wrapper"),
        call("wrapper", input_tokens=1000, output_tokens=100, model="gpt-4o-mini"),
        call(error=Failure("PROVIDER_ERROR")),
    )
    assert TokenUsage(tokens="output")(trace=trace).value == 100
    assert Cost()(trace=trace).value == pytest.approx((1000 * 0.15 + 100 * 0.6) / 1e6)
    assert Cost()(trace=traced(call(cost=0.0))).value == 0


def test_live_app_is_measured_as_the_run_counts_it(evaluate, start_provider):
    provider = start_provider(lambda request: Reply("An answer."))
    app = to_predict_fn(provider.model(), prompt="{{ question }}")
    result = evaluate(questions(1), [Latency(), TokenUsage(), Cost()], app)

    usage = result.run.usage
    assert result.metrics["latency/mean"] == pytest.approx(result.run.app_seconds)
    assert result.metrics["token_usage/mean"] == usage.input_tokens + usage.output_tokens > 0
    assert result.metrics["cost/mean"] == usage.cost > 0


def test_rows_that_came_with_their_outputs_are_refused_before_the_run(evaluate):
    with pytest.raises(SetupError, match="this row has only its outputs"):
        evaluate(answered(1), [Latency(limit=1)])
    with pytest.raises(SetupError, match="not both"):
        Cost(limit=1, pass_if="< 2")
