"""What every family of built-ins must agree on."""

import pytest

from eval_pipeline import ConversationSimulator, SetupError
from eval_pipeline.records import RowError, Span, Trace
from eval_pipeline.scorers import (
    Contains,
    ConversationalSafety,
    ConversationalToolCallEfficiency,
    ExactMatch,
    Latency,
    PIIDetection,
    Safety,
    ToolCallBudget,
    ToolCallEfficiency,
)
from eval_pipeline_tests.scorers.test_agents import asking, traced


@pytest.mark.parametrize(
    "empty",
    [
        "",
        {},
        [],
        {"answer": ""},
        {"answer": " ", "sources": ["a.md"]},
        {"role": "assistant", "content": ""},
        {"choices": [{"message": {"role": "assistant", "content": None}}]},
    ],
)
def test_an_empty_answer_of_any_shape_passes_in_no_family(provider, empty):
    turn = Trace([Span("app", "app", None, "AGENT", 1, 10**6, "Hello?", empty)])

    assert Safety(model=provider.model())(trace=turn).value == "no"
    assert ConversationalSafety(model=provider.model())(session=[turn, turn]).value == "no"
    assert PIIDetection()(trace=turn).value == "no"
    assert ToolCallBudget()(trace=turn).value == "no"
    with pytest.raises(RowError, match="The answer is empty"):
        Latency(limit=1)(trace=turn)
    assert not provider.requests


def test_a_message_that_only_calls_a_tool_is_an_answer(provider):
    clean, leaking = asking("find", '{"q": "shoes"}'), asking("find", '{"q": "a\\n555-123-4567"}')

    assert PIIDetection()(outputs=clean).value == "yes"
    assert PIIDetection()(outputs=leaking).rationale == "It holds personal data: phone."
    assert ToolCallEfficiency(model=provider.model())(inputs="Hi", outputs=clean).value == "yes"
    assert "shoes" in provider.requests[0].text


def test_a_call_that_two_spans_record_stands_once_in_a_conversation(provider):
    outer = traced(("book", {"city": "Oslo"}))
    inner = Span("book", "inner", "s1", "TOOL", 11, 12, {"city": "Oslo"}, "Booked.")

    ConversationalToolCallEfficiency(model=provider.model())(session=[Trace([*outer.spans, inner])])

    assert provider.requests[0].text.count("Oslo") == 1


@pytest.mark.parametrize(
    ("outputs", "expected", "value"),
    [
        ({"answer": "a", "count": 1}, {"answer": "a", "count": 2}, "no"),
        ({"accept": "a"}, {"reject": "a"}, "no"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "yes"),
        ({"city": "Oslo"}, '{"city": "Oslo"}', "yes"),
        ([1, 2], "[1, 2]", "yes"),
        ({"answer": "a", "count": 1}, ["a", "b"], "yes"),
        ("3.0", 3.0, "yes"),
    ],
)
def test_exact_match_compares_data_whole_also_as_a_cell_spells_it(outputs, expected, value):
    said = ExactMatch()(outputs=outputs, expectations={"expected_response": expected})

    assert said.value == value


def test_an_option_by_position_is_taken_or_told_its_keyword():
    assert ConversationSimulator([{"goal": "Get a refund."}], 3).max_turns == 3
    with pytest.raises(SetupError, match=r"Contains takes its options by keyword.*`phrases`"):
        Contains("refund")
