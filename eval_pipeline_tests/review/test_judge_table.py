import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import eval_pipeline as ep
from eval_pipeline import Result, SetupError
from eval_pipeline.cli import app
from eval_pipeline.scorers import Fluency
from eval_pipeline_tests.fake_provider import WRONG, Reply, first_allowed, verdict

CAREFUL, HASTY = "openai/gpt-4o", "openai/gpt-4o-mini"


def two_models(request):
    if request.body["model"] == "gpt-4o":
        return verdict("no" if WRONG in request.text else "yes", delay=0.05)
    is_first_try = len(request.body["messages"]) == 2
    if "answer 9" in request.text or (is_first_try and "answer 8" in request.text):
        return Reply("Fine by me.")
    return verdict("yes")


def rows(labelled):
    return [
        {
            "inputs": {"q": f"question {n}"},
            "outputs": f"answer {n} {WRONG * (n < 3)}",
            "expectations": {"human": n >= 3} if labelled else {},
        }
        for n in range(10)
    ]


def test_cached_replies_keep_the_time_cost_and_faults_of_the_call(evaluate, start_provider):
    provider = start_provider(two_models)
    unlabelled = {"inputs": {"q": "more"}, "outputs": "more"}
    result = evaluate([*rows(True), unlabelled], [Fluency()], judge_model=provider.model(CAREFUL))
    models = [provider.model(CAREFUL), provider.model(HASTY)]
    table = ep.compare_judges(Fluency(), result, models)

    careful, hasty = table[CAREFUL], table[HASTY]
    assert (table.agreement_with, table.cases, table.usage.cache_hits) == ("people", 10, 10)
    assert (careful.agreement, careful.kappa, careful.valid_replies) == (1, 1, 1)
    assert careful.p95_latency_ms >= 50
    assert careful.cost == pytest.approx(result.run.usage.cost * 10 / 11, rel=0.02)
    assert (hasty.agreement, hasty.kappa, hasty.unknown) == (6 / 9, 0, 1)
    assert (hasty.valid_replies, hasty.cost) == (0.8, pytest.approx(table.usage.cost))
    assert Result.load("latest").run_id == result.run_id

    again = ep.compare_judges(Fluency(model=models[0]), result, [CAREFUL, HASTY])
    assert again[CAREFUL] == careful
    assert (again[HASTY].valid_replies, again[HASTY].cost) == (0.8, pytest.approx(hasty.cost))

    for run_id in (table.run_id, again.run_id):
        shutil.rmtree(Result.load(run_id).journal.folder)
    orphan = ep.compare_judges(Fluency(), result, models)[HASTY]
    assert (orphan.cost, orphan.valid_replies, orphan.p95_latency_ms) == (None, None, None)


@pytest.mark.slow
def test_the_commands_reach_the_models_as_the_suite_does(evaluate, start_provider):
    def script(request):
        return first_allowed(request) if "answer_a" in request.text else two_models(request)

    model = start_provider(script).model(CAREFUL)
    old = evaluate([row | {"outputs": "Old."} for row in rows(False)], [Fluency(model=model)])
    result = evaluate(rows(False), [Fluency()], judge_model=model)
    Path("suite.yaml").write_text(json.dumps({"data": "x.csv", "judge_model": model}))

    def command(*arguments):
        arguments = [*arguments, "--suite", "suite.yaml"]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    table = json.loads(command("judges", "fluency", CAREFUL, HASTY, "--json"))
    assert table["agreement_with"] == "each other"
    assert [row["agreement"] for row in table["rows"]] == [6 / 9, 6 / 9]
    assert "may agree and all be wrong" in command("judges", "fluency", CAREFUL, HASTY)
    found = json.loads(command("pairwise", "latest", old.run_id, "--json"))
    assert (found["ties"], found["position_bias"]["rate"]) == (10, 1)
    assert found["interval"][0] < 0.5 < found["interval"][1]
    assert "first answer won 100.0%" in command("pairwise", "latest", old.run_id)

    with pytest.raises(SetupError, match="two `models`"):
        ep.compare_judges(Fluency(), result, [model])
    with pytest.raises(SetupError, match="no labels `human`"):
        ep.compare_judges(Fluency(), result, [model], "human")
