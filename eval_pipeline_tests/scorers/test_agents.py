import json
from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_pipeline import Suite, load_traces, trace
from eval_pipeline.records import RowError, SetupError, Span, Trace
from eval_pipeline.scorers import (
    StepCoherence,
    TaskCompletion,
    ToolCallBudget,
    ToolCallCorrectness,
    ToolCallEfficiency,
    ToolCallLoop,
    ToolSchemaCompliance,
)
from eval_pipeline_tests.fake_provider import WRONG

EXAMPLE = Path(__file__).parents[2] / "data/agent"


def traced(*calls, answer="Done.", **fields):
    """Each call is a name, its arguments and maybe its result."""
    root = Span("agent", "root", None, "AGENT", 0, 10**6, {"question": "Help."}, answer)
    spans = [
        Span(name, f"s{n}", "root", "TOOL", 10 * n, 10 * n + 5, arguments, *result)
        for n, (name, arguments, *result) in enumerate(calls, start=1)
    ]
    return Trace([root, *spans], **fields)


def asking(name, arguments):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def correctness(expected, made, **options):
    scorer = ToolCallCorrectness(**options)
    return scorer(trace=made, expectations={"expected_tool_calls": expected})


def f(x):
    return {"name": "f", "arguments": {"x": x}}


def fs(*xs):
    return traced(*(("f", {"x": x}) for x in xs))


def test_calls_are_a_multiset_whose_order_counts_only_if_asked_for(evaluate, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    made = [fs("b", "b"), fs("b", "a"), fs("a", "b"), fs("a", "c", "b"), fs()]
    rows = [{"trace": t, "expectations": {"expected_tool_calls": [f("a"), f("b")]}} for t in made]
    rows += [{"trace": t, "expectations": {"expected_tool_calls": []}} for t in (fs(), fs("a"))]
    scorers = [
        ToolCallCorrectness(),
        ToolCallCorrectness(name="ordered", should_consider_ordering=True),
        ToolCallCorrectness(name="subset", allow_extra_calls=True),
    ]

    frame = evaluate(rows, scorers).result_df

    assert " ".join(frame["tool_call_correctness/value"]) == "no yes yes no no yes no"
    assert " ".join(frame["ordered/value"]) == "no no yes no no yes no"
    assert " ".join(frame["subset/value"]) == "no yes yes yes no yes yes"
    why = frame["tool_call_correctness/rationale"][0]
    assert why == 'Missing: f({"x":"a"}). Not expected: f({"x":"b"}).'


@given(
    st.lists(st.sampled_from([1, 2, None]), max_size=4),
    st.lists(st.sampled_from([1, 2, 3]), max_size=4),
    st.booleans(),
    st.booleans(),
)
def test_comparison_agrees_with_trying_every_pairing(expected, made, ordered, extra):
    fits = (extra or len(expected) == len(made)) and any(
        all(x in (None, made[place]) for x, place in zip(expected, places, strict=True))
        for places in permutations(range(len(made)), len(expected))
        if not ordered or list(places) == sorted(places)
    )
    calls = ["f" if x is None else f(x) for x in expected]

    said = correctness(calls, fs(*made), should_consider_ordering=ordered, allow_extra_calls=extra)

    assert said.value == ("yes" if fits else "no")


@pytest.mark.parametrize(
    "expected",
    [
        [f(1.0)],
        json.dumps([f(1)]),
        [{"name": "f", "kwargs": {"x": 1}}],
        [{"name": "f", "args": {"x": 1}, "id": "c"}],
        asking("f", '{"x": 1}')["tool_calls"],
        f(1),
        "f",
    ],
)
def test_expected_calls_are_read_in_every_usual_form(expected):
    assert correctness(expected, fs(1)).value == "yes"
    assert correctness(expected, traced(("f", '{"x": 1.0}'))).value == "yes"
    assert correctness(expected, traced(("g", {"x": 1}))).value == "no"


def test_true_is_not_one_and_text_is_not_a_number():
    assert [correctness([f(1)], fs(x)).value for x in (True, "1")] == ["no", "no"]


@pytest.mark.parametrize("expected", [[{"name": "f", "argumnts": {"x": 2}}], "f, g", [3], [{}]])
def test_expected_calls_that_cannot_be_read_are_refused(expected):
    with pytest.raises(SetupError, match="cannot read `expected_tool_calls`"):
        correctness(expected, fs(1))


def test_calls_are_read_from_an_answer_and_not_from_its_history():
    scorer, expectations = ToolCallCorrectness(), {"expected_tool_calls": [f(1)]}
    chat = [asking("g", "{}"), {"role": "user", "content": "Now f."}, asking("f", '{"x":1}')]

    for outputs in (chat, chat[-1], {"choices": [{"message": chat[-1]}]}):
        assert scorer(outputs=outputs, expectations=expectations).value == "yes"
    assert scorer(outputs=asking("f", '{"x":'), expectations=expectations).value == "no"


def test_two_spans_of_one_call_count_once_but_a_call_within_a_call_counts():
    def nested(name, arguments):
        made = fs(1)
        made.spans.append(Span(name, "inner", "s1", "TOOL", 11, 12, arguments))
        return made

    assert correctness([f(1)], nested("f", {"x": 1, "limit": 10})).value == "yes"
    assert correctness([f(1), f(2)], nested("f", {"x": 2})).value == "yes"
    assert correctness([f(1), "g"], nested("g", {"x": 1})).value == "yes"


def test_a_row_that_could_not_show_a_call_never_passes_as_having_made_none(evaluate, provider):
    row = {"inputs": {"q": "Hi"}, "outputs": "Hello.", "expectations": {"expected_tool_calls": []}}
    for scorer in (ToolCallCorrectness(), ToolCallLoop(), ToolCallBudget()):
        with pytest.raises(SetupError, match="Nothing shows whether a tool was called"):
            evaluate([row], [scorer])

    untraced = traced()
    untraced.spans.append(Span("model", "m", "root", "LLM", outputs=asking("f", "{}")))
    with pytest.raises(RowError, match="A model asked for `f`"):
        correctness([], untraced)
    with pytest.raises(RowError, match="lacks the arguments of `f`"):
        correctness([f(1)], traced(("f", None)))
    assert correctness([], traced(answer=" ")).value == "no"


def test_a_live_app_with_traced_tools_may_call_none_or_gather_its_arguments(evaluate):
    @trace(name="f", span_type="TOOL")
    def tool(**arguments):
        return "ok"

    rows = [
        {"inputs": {"x": x}, "expectations": {"expected_tool_calls": calls}}
        for x, calls in ((0, []), (1, [f(1)]), (0, [f(1)]))
    ]
    result = evaluate(rows, [ToolCallCorrectness()], lambda x: tool(x=x) if x else "Hello.")

    assert list(result.result_df["tool_call_correctness/value"]) == ["yes", "yes", "no"]


def test_a_whole_conversation_is_refused_until_it_is_said_what_its_calls_cover(evaluate):
    def turn(x):
        return [
            {"role": "user", "content": f"Do {x}."},
            asking("f", json.dumps({"x": x})),
            {"role": "tool", "content": "ok", "tool_call_id": "c1"},
            {"role": "assistant", "content": "Done."},
        ]

    rows = [{"inputs": turn(1) + turn(2), "expectations": {"expected_tool_calls": [f(1), f(2)]}}]

    with pytest.raises(SetupError, match="Set its `per` to `session`"):
        evaluate(rows, [ToolCallCorrectness(where={"last_turn": True})])
    scorers = [
        ToolCallCorrectness(per="session"),
        ToolCallBudget(max_calls=1),
        ToolCallBudget(name="each", max_calls=1, per="row"),
    ]
    metrics = evaluate(rows, scorers).metrics
    assert [metrics[f"{scorer.name}/mean"] for scorer in scorers] == [1, 0, 1]


def test_a_session_whose_turns_each_expect_calls_is_not_held_to_the_last_alone(evaluate):
    rows = [
        {"trace": made, "session_id": "s", "expectations": {"expected_tool_calls": [f(x)]}}
        for x, made in ((1, fs()), (2, fs(2)))
    ]
    result = evaluate(rows, [ToolCallCorrectness(per="session")])

    assert "Several turns have" in result.result_df["tool_call_correctness/error_message"][0]


def test_budget_is_five_calls_of_one_tool_unless_told_otherwise():
    assert ToolCallBudget()(trace=fs(*range(5))).value == "yes"
    over = ToolCallBudget()(session=[fs(*range(3)), fs(*range(3))])
    assert (over.value, over.rationale) == ("no", "Calls of `f`: 6, with a budget of 5.")
    assert ToolCallBudget(limits={"f": 0})(trace=fs(1)).value == "no"
    assert ToolCallBudget(max_total=1)(trace=traced(("f", {}), ("g", {}))).value == "no"


def test_budget_counts_over_a_session_and_over_a_row_that_has_none(evaluate):
    lone = [{"trace": fs(*range(count))} for count in (5, 6)]
    turns = [{"trace": fs(*range(3)), "session_id": "s"} for _ in range(2)]

    for rows, values in ((lone, ["yes", "no"]), (lone + turns, ["yes", "no", "no"])):
        frame = evaluate(rows, [ToolCallBudget()]).result_df
        assert list(frame["tool_call_budget/value"].dropna()) == values


def test_a_loop_is_a_cycle_of_calls_whose_results_do_not_change():
    loop = ToolCallLoop()
    polling = traced(*(("status", {}, percent) for percent in (10, 60, 100)))

    assert [loop(trace=fs(*xs)).value for xs in ("aa", "ababa", "abacad")] == ["yes"] * 3
    assert [loop(trace=fs(*xs)).value for xs in ("aaa", "xabababy", "aabaabaab")] == ["no"] * 3
    assert loop(trace=polling).value == "yes"
    assert ToolCallLoop(compare_results=False)(trace=polling).value == "no"


SCHEMA = {"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]}
OPENAPI = {
    "openapi": "3.0.3",
    "paths": {
        "/things/{x}": {
            "parameters": [{"$ref": "#/components/parameters/X"}],
            "get": {},
            "post": {
                "operationId": "f",
                "requestBody": {
                    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/T"}}}
                },
            },
        }
    },
    "components": {
        "parameters": {
            "X": {"name": "x", "in": "path", "required": True, "schema": {"type": "integer"}}
        },
        "schemas": {
            "T": {
                "type": "object",
                "additionalProperties": False,
                "properties": {
                    "note": {"type": "string", "nullable": True},
                    "size": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
                    "part": {"$ref": "#/components/schemas/T"},
                },
            }
        },
    },
}


@pytest.mark.parametrize(
    "tools",
    [
        {"f": SCHEMA},
        {"f": {"description": "Does f.", "parameters": SCHEMA}},
        [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}],
        [{"name": "f", "input_schema": SCHEMA}],
        {"tools": [{"name": "f", "inputSchema": SCHEMA}]},
        OPENAPI,
    ],
)
def test_calls_are_checked_against_schemas_in_any_form(tools):
    Path("tools.json").write_text(json.dumps(tools))
    scorer = ToolSchemaCompliance(file="tools.json")
    wrong = [fs(1, "1"), traced(("f", {})), traced(("ff", {"x": 1})), traced(("f", '{"x":'))]

    assert scorer(trace=fs(1)).value == "yes"
    assert scorer(session=[fs(1), fs(2)]).value == "yes"
    assert [scorer(trace=each).value for each in wrong] == ["no"] * 4
    assert "`f` at $.x: '1' is not of type 'integer'" in scorer(trace=wrong[0]).rationale
    assert scorer(trace=fs()).value is None


def test_an_openapi_body_stands_beside_the_parameters():
    def complies(name, **arguments):
        said = ToolSchemaCompliance(tools=OPENAPI)(trace=traced((name, arguments)))
        return {"yes": True, "no": False}[said.value]

    assert complies("f", x=1, note=None, size=0.5, part={"note": "a"})
    assert complies("get_things_x", x=1)
    assert not complies("get_things_x", x=1, note="a")
    for wrong in ({"size": 0}, {"note": 1}, {"part": {"size": -1}}, {"other": 1}):
        assert complies("f", x=1, **wrong) is False


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({"f": {"$ref": "other.json"}}, "nothing is fetched"),
        (OPENAPI | {"components": {}}, "is not in the document"),
        ({"f": {"type": "whole"}}, "the schema of `f`"),
        (SCHEMA, "under its tool's name"),
        ([], "defines no tool"),
        (None, "either `tools` or a `file`"),
    ],
)
def test_schemas_that_could_check_nothing_are_refused(tools, message):
    with pytest.raises(SetupError, match=message):
        ToolSchemaCompliance(tools=tools)


def test_judges_see_the_calls_and_only_rows_without_expected_calls_are_judged(evaluate, provider):
    good, bad = traced(("find", {"城市": "Oslo"}, "3 hotels")), traced(("find", {}, WRONG))
    good.spans.append(Span("model", "m", "root", "LLM", inputs={"tools": [{"name": "unused"}]}))
    rows = [{"trace": good}, {"trace": bad}]
    rows.append({"trace": fs(1), "expectations": {"expected_tool_calls": [f(1)]}})
    scorers = [ToolCallCorrectness(), ToolCallEfficiency(), TaskCompletion(), StepCoherence()]

    frame = evaluate(rows, scorers, judge_model=provider.model()).result_df

    for scorer in scorers:
        assert list(frame[f"{scorer.name}/value"]) == ["yes", "no", "yes"]
    assert len(provider.requests) == 11
    of_good = [request.text for request in provider.requests if "3 hotels" in request.text]
    assert len(of_good) == 4
    assert all(part in text for text in of_good for part in ("城市: Oslo", "Help.", "unused"))
    for asked in ("are the right ones", "without waste", "completed every part", "one line of"):
        assert sum(asked in text for text in of_good) == 1


def test_a_row_to_be_judged_needs_a_model_and_a_misspelt_key_is_not_sent_to_one(evaluate, provider):
    with pytest.raises(SetupError, match="judge_model"):
        evaluate([fs(1)], [ToolCallCorrectness()])
    with pytest.raises(SetupError, match="needs `expected_tool_calls`"):
        evaluate([fs(1)], [ToolCallCorrectness(should_exact_match=True)])
    row = {"trace": fs(1), "expectations": {"expected_tool_call": [f(1)]}}
    with pytest.raises(SetupError, match="this row has `expected_tool_call`"):
        evaluate([row], [ToolCallCorrectness()], judge_model=provider.model())


def test_the_example_passes_with_its_faults_and_with_its_judges(evaluate, provider, tmp_path):
    result = evaluate(Suite.load(EXAMPLE), store=tmp_path)
    judged = Suite.load(EXAMPLE / "judged.suite.yaml")

    assert result.passed, result.reason
    assert list(result.result_df["no_repeated_calls/value"][:5]) == ["yes"] * 5
    assert evaluate(judged, store=tmp_path, judge_model=provider.model()).passed
    assert len(provider.requests) == 20


@pytest.mark.slow
def test_tau_bench_has_every_expected_call_in_57_rewarded_rows_and_19_others(evaluate, public_data):
    columns = {
        "id": "task_id",
        "repeat": "trial",
        "inputs": "traj",
        "expectations": {"expected_tool_calls": "info.task.actions"},
        "tags": ["reward"],
    }
    scorer = ToolCallCorrectness(per="session", allow_extra_calls=True)

    result = evaluate(public_data / "tau-bench/gpt-4o-airline.json", [scorer], columns=columns)

    frame = result.result_df.dropna(subset="tool_call_correctness/value")
    rewards = (tags["reward"] for tags in frame["tags"])
    found = Counter(zip(rewards, frame["tool_call_correctness/value"], strict=True))
    assert found == {("1", "yes"): 57, ("1", "no"): 27, ("0", "yes"): 19, ("0", "no"): 97}


def test_the_jaeger_trajectories_score_one_and_zero(evaluate, public_data):
    folder = public_data / "traces-jaeger-tempo"
    (case,) = json.loads((folder / "eval_set_helm.json").read_bytes())["eval_cases"]
    expected = {"expected_tool_calls": case["conversation"][0]["intermediate_data"]["tool_uses"]}
    traces = [load_traces(folder / name)[0] for name in ("helm.json", "k8s.json")]

    result = evaluate(
        [{"trace": t, "expectations": expected} for t in traces], [ToolCallCorrectness()]
    )

    assert list(result.result_df["tool_call_correctness/value"]) == ["yes", "no"]
