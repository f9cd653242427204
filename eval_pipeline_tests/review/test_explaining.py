import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

import eval_pipeline
from eval_pipeline import Feedback, SetupError, plan_explanation, scorer, trace
from eval_pipeline.scorers import Guidelines, Safety
from eval_pipeline_tests.fake_provider import Failure, verdict

PLANTED = "Refunds take 90 days."
FIVE = f"Hello there. We got your parcel. {PLANTED} Keep the receipt. Have a good day."
WORDS = [
    "parcel",
    "order",
    "label",
    "courier",
    "box",
    "return",
    "store",
    "credit",
    "card",
    "week",
    "invoice",
    "size",
    "colour",
]


def explain(*args, **options):
    return eval_pipeline.explain(*args, progress=False, **options)


def filler(chance, count):
    return [
        " ".join(chance.choices(WORDS, k=chance.randint(3, 14))).capitalize() + "."
        for _ in range(count)
    ]


@scorer
def avoids_planted(outputs) -> bool:
    return PLANTED not in str(outputs)


def says_no_to_planted(request):
    if PLANTED in request.text:
        return verdict("no", "The tone is fine. It claims 90 days, which is untrue.")
    return verdict("yes")


def planted_case(seed):
    """3 to 50 sentences. By turns the scorer is exact, noisy, and wrong one time in ten."""
    chance = random.Random(seed)
    said = filler(chance, chance.randint(2, 49))
    said.insert(chance.randint(0, len(said)), PLANTED)

    @scorer
    def judged(outputs):
        noise, has = random.Random(f"{seed}{outputs}"), PLANTED in outputs
        return [has, has + noise.gauss(0, 0.3), has != (noise.random() < 0.1)][seed % 3]

    return explain({"outputs": " ".join(said)}, judged, seed=seed)


@pytest.mark.slow
def test_a_planted_sentence_is_ranked_first_in_95_of_100_cases():
    missed = [seed for seed in range(100) if planted_case(seed).ranked[0].text != PLANTED]
    print("missed", missed)
    assert len(missed) <= 5


def test_the_stated_calls_are_those_made_and_none_is_paid_for_twice(
    start_provider, evaluate, monkeypatch
):
    provider = start_provider(says_no_to_planted)

    @trace(span_type="RETRIEVER")
    def search(question):
        return [PLANTED]

    def app(question):
        search(question)
        return FIVE

    judge = Guidelines(name="true", guidelines="Be truthful.")
    rows = [{"id": "q", "inputs": {"question": "When?"}}]
    result = evaluate(rows, [judge], app, judge_model=provider.model())

    with pytest.raises(SetupError, match="address and key are not stored"):
        plan_explanation("q", run=result)
    monkeypatch.setenv("OPENAI_API_BASE", provider.url)
    plan = plan_explanation("q", run=result, samples=20)
    assert (plan.calls, plan.cache_hits, plan.is_exact) == (19, 1, True)
    with pytest.raises(SetupError, match="over `max_cost`"):
        explain("q", run=result, samples=20, max_cost=plan.cost / 2)
    assert len(provider.requests) == 1

    found = explain("q", run=result, samples=20)
    assert len(provider.requests) - 1 == found.usage.calls == 19
    top = found.ranked[0]
    assert (top.text, top.weight, found.holds) == (PLANTED, pytest.approx(-1), True)
    assert [part for part in found.parts if part.is_clear or part.steps or part.spans] == [top]
    assert [found.steps[n] for n in top.steps] == ["It claims 90 days, which is untrue."]
    assert [found.span_names[span] for span in top.spans] == ["search"]
    assert explain("q", "true", samples=20).usage.calls == provider.stats()["asked_twice"] == 0


def test_an_empty_answer_is_never_a_sample_and_a_still_score_is_called_so(provider):
    found = explain(
        {"outputs": {"answer": "One. Two. Three.", "note": "Hi."}},
        Safety(),
        judge_model=provider.model(),
    )
    assert (found.samples, found.has_moved) == (14, False)
    assert [part.weight for part in found.parts] == [0] * 4
    assert "never moved" in repr(found)


def test_failed_samples_are_left_out_and_counted():
    @scorer
    def brittle(outputs):
        if "Hello" not in outputs:
            raise ValueError("no greeting")
        return PLANTED in outputs

    found = explain({"outputs": FIVE}, brittle)
    assert (found.samples, found.left_out) == (31, 15)
    assert [part.weight for part in found.parts] == [None, 0, pytest.approx(1), 0, 0]
    assert "failed on 15" in found.notes[0]
    assert "no greeting" in found.notes[0]


def test_noise_is_called_a_poor_fit_and_gets_no_colour():
    noise = scorer(lambda outputs: random.Random(outputs).random(), name="noise")
    found = explain({"outputs": " ".join(filler(random.Random(0), 30))}, noise)
    assert "fit is poor" in repr(found)
    assert not any(map(found.heat, found.parts))


def test_more_parts_than_samples_are_masked_with_their_neighbours():
    said = filler(random.Random(0), 200)
    found = explain({"outputs": " ".join([*said[:77], PLANTED, *said[77:]])}, avoids_planted)
    assert PLANTED in found.ranked[0].text
    assert "takes 402 `samples`" in found.notes[0]


CHAT = [{"role": "user", "content": "Hi. Any news?"}, {"role": "assistant", "content": FIVE}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "options", "needle"),
    [
        ({"outputs": "你好。退款需要九十天。再见。"}, {}, "退款需要九十天。"),
        ({"outputs": "Un cafe\u0301 noir"}, {}, "cafe\u0301"),
        ({"outputs": FIVE}, {"by": "words"}, "90"),
        ({"outputs": "Yes. Yes. No. Yes."}, {}, "No."),
        ({"outputs": {"messages": CHAT}}, {}, PLANTED),
        ({"outputs": {"id": "a1", "choices": [{"message": CHAT[1]}]}}, {}, PLANTED),
        (
            {"outputs": {"role": "assistant", "content": [{"type": "text", "text": FIVE}]}},
            {},
            PLANTED,
        ),
        ({"inputs": {"messages": CHAT}}, {}, PLANTED),
        ({"inputs": {"q": FIVE, "k": 3}, "outputs": "Fine."}, {"of": "inputs"}, PLANTED),
        ({"inputs": {"messages": [*CHAT, CHAT[0]]}, "outputs": "Ok."}, {"of": "inputs"}, PLANTED),
        ({"outputs": "Fine.", "context": ["Other.", FIVE]}, {"of": "context"}, PLANTED),
    ],
)
def test_any_script_and_shape_is_masked(row, options, needle):
    @scorer
    def has_it(inputs=None, outputs=None, context=None):
        return needle in str([inputs, outputs, context])

    found = explain(row, has_it, **options)
    assert (found.ranked[0].text, found.ranked[0].weight) == (needle, pytest.approx(1))


@pytest.mark.slow
def test_traces_sessions_labels_and_metrics_are_explained(evaluate):
    @scorer
    def of_trace(trace):
        return "bad" if PLANTED in str([span.outputs for span in trace.spans]) else "fine"

    @scorer
    def of_session(session):
        has = PLANTED in str([(turn.inputs, turn.outputs) for turn in session])
        return [Feedback("other", 1), Feedback("has", has)]

    write = trace(lambda: FIVE, name="write", span_type="LLM")
    rows = [{"id": n, "inputs": {"q": n}, "session_id": "s"} for n in "ab"]
    result = evaluate(rows, [of_trace, of_session], lambda q: write() if q == "b" else "Hi. Yes.")
    for found in (
        explain("b", of_trace, run=result),
        explain("b", of_session, run=result, metric="has"),
    ):
        assert (found.ranked[0].text, found.ranked[0].weight) == (PLANTED, pytest.approx(1))
    with pytest.raises(SetupError, match="the scorer itself"):
        explain("b", "of_trace", run=result)
    with pytest.raises(SetupError, match="no row with the id `c`"):
        explain("c", of_trace, run=result)


@pytest.mark.parametrize(
    ("outputs", "options", "told"),
    [
        ("One sentence.", {"by": "sentences"}, "Mask its words"),
        ("Paris", {}, "not two words"),
        (FIVE, {"of": "inputs"}, "does not read `inputs`"),
        (FIVE, {"of": "output"}, "outputs"),
        (FIVE, {"by": "lines"}, "`sentences` or by `words`"),
        (FIVE, {"samples": 0}, "from 10"),
        ([f"Text {n}." for n in range(80)], {}, "Ask for 160 `samples`"),
    ],
)
def test_what_cannot_be_explained_is_refused_with_the_fix(outputs, options, told):
    with pytest.raises(SetupError, match=told):
        explain({"outputs": outputs}, avoids_planted, **options)
    assert not Path(".evals").exists()


@pytest.mark.slow
def test_no_piece_of_a_key_is_stored():
    found = explain({"outputs": "Use key-for-tests-0123456789 now"}, avoids_planted)
    assert "0123456789" not in str([part.text for part in found.parts])


@pytest.mark.slow
def test_the_command_states_its_cost_and_asks(start_provider, evaluate, monkeypatch):
    provider = start_provider(says_no_to_planted)
    monkeypatch.setenv("OPENAI_API_BASE", provider.url)
    evaluate([{"id": "q", "outputs": FIVE}], [Safety()], judge_model="openai/gpt-4o-mini")

    def command(*options, typed=""):
        words = [sys.executable, "-m", "eval_pipeline", "explain", "latest", "q", *options]
        return subprocess.run(words, input=typed, capture_output=True, text=True)

    refused = command()
    assert "30 model calls, and 1 from the cache; cost about $" in refused.stderr
    assert (refused.returncode, len(provider.requests)) == (2, 1)
    assert f"{PLANTED} [-1.00]" in command(typed="y\n").stdout
    assert json.loads(command("--json").stdout)["samples"] == len(provider.requests) == 31


@pytest.mark.slow
def test_an_outage_explains_nothing(start_provider):
    provider = start_provider(lambda request: Failure(400))
    found = explain({"outputs": "One. Two."}, Safety(), judge_model=provider.model())
    assert found.left_out == found.samples == 3
    assert "nothing is explained" in repr(found)
