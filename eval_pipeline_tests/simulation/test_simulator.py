import json
from pathlib import Path

import pytest

from eval_pipeline import ConversationSimulator, SetupError, Suite, scorer
from eval_pipeline_tests.fake_provider import Failure, Reply, verdict

SCENARIOS = [
    {"goal": "talk 2 times", "persona": "A hurried {{ parent }}"},
    {"goal": "talk 9 times", "tags": {"kind": "long"}},
]


def user(request):
    """Speaks as often as its goal says."""
    brief = json.loads(request.body["messages"][1]["content"])
    spoken, wanted = len(brief["conversation"]) // 2, int(brief["goal"].split()[1])
    heard = brief["conversation"][-1]["content"] if spoken else "nothing"
    said = {"message": f"{wanted}.{spoken + 1} after {heard[:6]}"}
    return verdict(said | ({"finished": spoken == wanted} if spoken else {}))


def chat(messages):
    return f"saw {len(messages)}"


@scorer
def answered(outputs) -> bool:
    return bool(outputs)


@scorer(scale=(0, 10))
def turns(session, expectations):
    assert expectations["goal"]
    return len(session)


@pytest.fixture
def simulate(evaluate, start_provider):
    provider = start_provider(user)

    def simulate(app=chat, scenarios=SCENARIOS, scorers=(answered, turns), **options):
        simulator = ConversationSimulator(scenarios, max_turns=3, user_model=provider.model())
        return evaluate(simulator, list(scorers), app, gates=["answered >= 1"], **options)

    simulate.provider = provider
    return simulate


def test_conversation_ends_when_the_user_is_finished_or_at_the_turn_limit(simulate):
    result = simulate()

    rows = result.result_df
    assert [each["messages"][0]["content"] for each in rows["inputs"]] == [
        "2.1 after nothin",
        "2.2 after saw 1",
        "9.1 after nothin",
        "9.2 after saw 1",
        "9.3 after saw 3",
    ]
    assert list(rows["outputs"]) == ["saw 1", "saw 3", "saw 1", "saw 3", "saw 5"]
    assert list(rows["turns/value"].dropna()) == [2, 3]
    assert result.passed
    assert (result.run.item_count, result.run.session_count) == (5, 2)
    assert any("A hurried {{ parent }}" in each.text for each in simulate.provider.requests)


def test_simulated_user_is_audited_and_paid_once_and_runs_pair_up(simulate):
    first, second = simulate(), simulate()

    assert (first.run.usage.calls, second.run.usage.calls) == (6, 0)
    assert list(first.result_df["id"]) == list(second.result_df["id"])
    query = f"SELECT DISTINCT scorer FROM model_calls WHERE run_id = '{first.run_id}'"
    assert first.store.sql(query)[1] == [("simulated user",)]


def test_conversation_cut_short_is_never_a_pass_and_a_resume_finishes_it(simulate):
    @scorer(where={"kind": "long"})
    def of_long_ones(outputs) -> bool:
        return True

    calls, scorers = [], (answered, turns, of_long_ones)

    def app(messages):
        calls.append(messages)
        return chat(messages)

    simulate.provider.script = lambda r: Reply("No.") if "saw 1" in r.text else user(r)
    cut = simulate(app, scorers=scorers)
    simulate.provider.script = user
    resumed = simulate(app, scorers=scorers, resume=True)

    assert cut.verdict == "inconclusive"
    assert "simulated user could not go on" in cut.reason
    assert (cut.metrics["answered/not_run_count"], cut.metrics["turns/not_run_count"]) == (2, 2)
    assert (resumed.run_id, len(calls)) == (cut.run_id, 5)
    assert resumed.metrics == simulate(scorers=scorers).metrics


def test_cap_holds_for_the_simulated_user(simulate):
    result = simulate(max_cost=1e-7)

    assert (result.verdict, simulate.provider.requests) == ("inconclusive", [])


def test_crash_ends_its_conversation_and_a_retry_takes_it_up_again(simulate):
    def fragile(messages):
        if len(messages) == 3:
            raise RuntimeError("lost the thread")
        return chat(messages)

    crashed = simulate(fragile)
    retried = simulate(retry_failed=True)

    assert (crashed.verdict, crashed.run.item_count) == ("fail", 4)
    assert crashed.metrics["turns/app_failed_count"] == 2
    assert retried.run_id == crashed.run_id
    assert retried.metrics == simulate().metrics


def test_stored_conversations_are_scored_again_with_no_call(simulate):
    first = simulate()
    simulate.provider.script = lambda request: Failure(500)

    assert simulate(rescore=True).metrics == first.metrics


def test_app_gets_the_message_its_session_and_its_own_inputs_but_never_the_goal(simulate):
    seen = []

    def stateful(question, plan, session_id):
        seen.append((question, plan, session_id))
        return "ok"

    def of_mlflow(input, **kwargs):
        seen.append((len(input), kwargs))
        return "ok"

    simulate(stateful, [{"id": "a", "goal": "talk 1 time", "plan": "gold"}], repeats=2)
    simulate(of_mlflow, [{"id": "b", "goal": "talk 2 times", "context": {"plan": "free"}}])

    assert sorted(seen[:2]) == [("1.1 after nothin", "gold", each) for each in ("a", "a#2")]
    assert seen[2:] == [(n, {"plan": "free", "mlflow_session_id": "b"}) for n in (1, 3)]


def test_suite_file_simulates_the_rows_of_a_spreadsheet(evaluate, start_provider):
    Path("goals.csv").write_text("Goal;Persona;topic\ntalk 2 times;Terse;billing\n")
    Path("app.py").write_text(
        "def reply(messages):\n    return 'Yes.'\n\ndef ok(outputs) -> bool:\n    return True\n"
    )
    model = json.dumps(start_provider(user).model())
    Path("suite.yaml").write_text(
        f"data: goals.csv\nsimulate: true\npredict: app.py:reply\njudge_model: {model}\n"
        "scorers: [app.py:ok]\n"
    )

    result = evaluate(Suite.load("suite.yaml"))

    assert result.passed
    assert list(result.result_df["tags"]) == [{"topic": "billing"}] * 2


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"scenarios": [{"persona": "Terse"}]}, "needs a `goal`"),
        ({"app": None}, "needs an app"),
        ({"app": lambda messages, tenant: ""}, "tenant"),
    ],
)
def test_what_could_not_be_simulated_is_refused_before_any_call(simulate, options, told):
    with pytest.raises(SetupError, match=told):
        simulate(**options)

    assert simulate.provider.requests == []
