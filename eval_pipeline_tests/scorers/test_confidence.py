import json
import math

import pytest

from eval_pipeline import SetupError
from eval_pipeline.scorers import Cascade, Faithfulness, Fluency
from eval_pipeline_tests.fake_provider import Failure, Reply, verdict

ROW = {"inputs": "Hello?", "outputs": "Hello."}
TOKENS = [
    ('{"rationale": "Café: not \\"verdict\\": \\"no\\".', -3.0),
    ('", "verdict":', -1.0),
    (' "', -0.5),
    ("y", math.log(0.8)),
    ("es", math.log(0.5)),
    ('"}', -2.0),
]
REPLY = "".join(text for text, _ in TOKENS)


def told(result):
    return result.traces[0].feedback[0].metadata


def test_only_the_verdicts_own_tokens_count_and_the_cache_keeps_that(evaluate, start_provider):
    provider = start_provider(lambda _: Reply(REPLY, logprobs=TOKENS))
    judge = Fluency(model=provider.model(), confidence="tokens")
    first, again = told(evaluate([ROW], [judge])), told(evaluate([ROW], [judge]))
    assert first["confidence"] == again["confidence"] == pytest.approx(0.4)
    assert (again["confidence_source"], again["cache_hit"]) == ("tokens", True)
    assert len(provider.requests) == 1


@pytest.mark.parametrize("tokens", [None, TOKENS[:2], [('{"verdict": "no"}', -0.1)]])
def test_there_is_no_confidence_without_the_verdicts_tokens(start_provider, tokens):
    provider = start_provider(lambda _: Reply(REPLY, logprobs=tokens))
    said = Fluency(model=provider.model(), confidence="tokens")(**ROW)
    assert (said.value, said.metadata) == ("yes", {"cache_hit": False})


@pytest.mark.parametrize("status", [400, 403])
def test_a_model_that_refuses_token_probabilities_still_judges(evaluate, start_provider, status):
    refusal = Failure(status, "You are not allowed to request logprobs from this model")
    provider = start_provider(lambda sent: refusal if "logprobs" in sent.body else verdict("yes"))
    rows = [ROW | {"id": n, "outputs": f"Hello {n}."} for n in range(20)]
    result = evaluate(rows, [Fluency(model=provider.model(), confidence="tokens")])
    assert result.metrics["fluency/mean"] == 1
    assert result.passed
    assert "confidence" not in told(result)
    assert any("logprobs" in note for note in result.run.notes)


def test_a_judge_states_its_confidence_as_it_does_in_a_cascade(start_provider):
    provider = start_provider(lambda _: verdict({"answer": "no", "confidence": 0.9}))
    plain = Fluency(model=provider.model())
    said = Fluency(model=provider.model(), confidence="stated")(**ROW)
    assert said.value == "no"
    assert said.metadata == {"cache_hit": False, "confidence": 0.9, "confidence_source": "stated"}
    Cascade(cheap=plain, strong=Fluency(model=provider.model("openai/gpt-4o")))(**ROW)
    assert provider.requests[0].body == provider.requests[-1].body


def test_by_default_no_confidence_is_asked_for(provider):
    assert Fluency(model=provider.model())(**ROW).metadata == {"cache_hit": False}
    sent = json.dumps(provider.requests[0].body)
    assert "logprobs" not in sent
    assert "confidence" not in sent


def test_a_judge_that_works_its_value_out_refuses_the_option(evaluate, provider):
    with pytest.raises(SetupError, match="takes no `confidence`"):
        evaluate(
            [ROW | {"context": "Hi."}], [Faithfulness(model=provider.model(), confidence="stated")]
        )
