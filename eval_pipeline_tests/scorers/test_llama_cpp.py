"""Every built-in that asks a model, against a real llama.cpp server. To run it:

    python -m eval_pipeline_tests.tiny_gguf smol.gguf    # or bring a GGUF file of your own
    llama-server -m smol.gguf --host 127.0.0.1 --port 8080 -c 8192 &
    LLAMA_CPP_URL=http://127.0.0.1:8080/v1 pytest -m slow -k llama_cpp

It tests the protocol: that the server takes each schema, keeps to it, and sends a reply that
becomes a score. It says nothing of whether the verdicts are right.
"""

import json
import os

import duckdb
import jsonschema
import pytest

from eval_pipeline import scorers
from eval_pipeline.records import Feedback, Field, Span, Trace
from eval_pipeline.scorers import families
from eval_pipeline.scorers.judges.verdicts import YES_OR_NO, Each, Fields, Range, Text

URL = os.environ.get("LLAMA_CPP_URL")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not URL, reason="Set LLAMA_CPP_URL to a llama.cpp server's /v1 address."),
]

ARGUMENTS = {
    "Guidelines": {"guidelines": "Be polite."},
    "ConversationalGuidelines": {"guidelines": "Be polite."},
    "Rubric": {
        "name": "quality",
        "dimensions": [
            {"name": "polite", "description": "Is it polite?"},
            {"name": "clear", "description": "How clear is it?", "score_range": [1, 5]},
        ],
    },
}
CUSTOM = {
    "labels": {"labels": ["warm", "cold"], "pass_if": ["warm"]},
    "steps": {"scale": (1, 5)},
    "bool": {"feedback_value_type": bool},
}
# A tiny model rambles until it is cut off. This nudges it to close its strings and its lists.
CLOSING = dict.fromkeys(('",', '"}', '"]', '."', "]", " ]", "],"), 4)
GOING_ON = dict.fromkeys(("},", " },"), -10)
BRIEF = {"temperature": 0, "frequency_penalty": 0.3, "logit_bias": CLOSING | GOING_ON}


def built_in_judges():
    """Not those of images, which a text model cannot see, or other libraries' metrics."""
    for name, kind in vars(families).items():
        if not isinstance(kind, type) or not issubclass(kind, scorers.Scorer):
            continue
        family = kind.__module__.split(".")[2]
        asks_a_model = kind.models is not scorers.Scorer.models
        if asks_a_model and family not in ("judges", "images", "adapters", "composite"):
            yield name


def turn(question, answer):
    root = Span("shop", span_type="AGENT", inputs={"question": question}, outputs=answer)
    document = {"page_content": "Order 17 is in Leeds.", "metadata": {"doc_uri": "orders"}}
    steps = [
        Span("search", span_type="RETRIEVER", inputs={"query": question}, outputs=[document]),
        Span("find_order", span_type="TOOL", inputs={"number": 17}, outputs="in Leeds"),
    ]
    for step in steps:
        step.parent_id = root.span_id
    expectations = {"expected_response": "It is in Leeds.", "guidelines": ["Name the city."]}
    return Trace([root, *steps], session_id="ada", expectations=expectations)


def check(evaluate, judge):
    rows = [turn("Where is order 17?", "Order 17 is in Leeds [1].")]
    if judge.scores_sessions:
        rows.append(turn("Which city was that?", "Leeds."))
    model = {"name": "hosted_vllm/local", "api_base": URL, "parameters": BRIEF}
    result = evaluate(rows, [judge], judge_model=model, store="store")

    with duckdb.connect("store/evals.duckdb", read_only=True) as store:
        calls = store.sql("SELECT parameters, reply, error FROM model_calls").fetchall()
    assert calls
    for parameters, reply, error in calls:
        assert error is None, reply
        schema = json.loads(parameters)["response_format"]["json_schema"]["schema"]
        jsonschema.validate(json.loads(reply), schema)
        assert list(json.loads(reply)) == ["rationale", "verdict"]
    feedback = result.traces[0].feedback
    assert feedback
    assert [each.error for each in feedback if each.error] == []


@pytest.mark.parametrize("name", sorted(built_in_judges()))
def test_a_built_in_judge_gets_a_reply_that_keeps_to_its_schema(evaluate, name):
    check(evaluate, getattr(scorers, name)(**ARGUMENTS.get(name, {})))


@pytest.mark.parametrize("kind", CUSTOM)
def test_a_custom_judge_gets_a_reply_that_keeps_to_its_schema(evaluate, kind):
    check(evaluate, scorers.make_judge("tone", "Rate the tone of {{ outputs }}.", **CUSTOM[kind]))


class Places(scorers.Judge):
    name: str = "places"
    needs = (Field.OUTPUTS,)
    question = "List the cities that {{ outputs }} names."

    def judge(self, material):
        place = Fields({"name": Text(), "is_capital": YES_OR_NO, "sure": Range(1, 3, whole=True)})
        return Feedback(value=bool(self.ask(material, verdict=Each(place)).value))


def test_a_verdict_of_objects_in_a_list_keeps_to_its_schema(evaluate):
    check(evaluate, Places())
