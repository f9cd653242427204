import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from eval_pipeline import SetupError, dump_scorer, scorer
from eval_pipeline.scorers import (
    Guidelines,
    Safety,
    ScorerSamplingConfig,
    delete_scorer,
    get_scorer,
    list_scorer_versions,
    list_scorers,
)
from eval_pipeline_tests.online.batches import is_right, scored, suite_of, traced
from eval_pipeline_tests.projects import command


def told(each):
    return each.status, each.sample_rate, each.filter_string


def test_each_step_gives_a_new_scorer_whose_status_follows_from_its_rate():
    only = "trace.status = 'OK'"
    registered = is_right.register(name="right")
    started = registered.start(sampling_config=ScorerSamplingConfig(0.5, only))
    updated = started.update("10%")
    stopped = updated.stop()
    assert list(map(told, (is_right, registered, started, updated, stopped))) == [
        ("UNREGISTERED", None, None),
        ("STOPPED", 0, None),
        ("STARTED", 0.5, only),
        ("STARTED", 0.1, only),
        ("STOPPED", 0, only),
    ]
    assert (is_right.name, told(get_scorer(name="right"))) == ("is_right", told(stopped))
    assert told(registered.start(1, "")) == ("STARTED", 1, None)
    assert dump_scorer(started) == dump_scorer(registered) and started(outputs="Fine.") is True


def test_only_a_changed_definition_is_a_new_version():
    def register(text):
        return Guidelines(name="tone", guidelines=text).register()

    register("Be kind.").start(0.3)
    assert [register(text).scorer_version for text in ("Be kind.", "Be brief.")] == [1, 2]
    assert told(get_scorer("tone")) == ("STARTED", 0.3, None)
    assert "Be kind." in str(get_scorer("tone", version=1).guidelines)
    with ThreadPoolExecutor(4) as pool:
        assert {each.scorer_version for each in pool.map(register, "abcd")} == {3, 4, 5, 6}
    assert [version for _, version in list_scorer_versions("tone")] == [1, 2, 3, 4, 5, 6]
    delete_scorer(name="tone", version="all")
    assert list_scorers() == []


def test_scorer_scores_only_for_its_suite_and_while_it_is_started():
    is_right.register("ours", suite="shop").start(1)
    is_right.register("theirs", experiment_id="bank").start(1)
    is_right.register("paused", suite="shop").start(1).stop()
    assert scored(suite_of(), [traced(0)]).run.scorers.keys() == {"ours"}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda: scorer(lambda outputs: True, name="quick").register(), "is a lambda"),
        (lambda: Safety(model={"name": "openai/x", "api_key": "k" * 20}).register(), "api_key_env"),
        (lambda: Safety().register(" "), "Give it a `name`"),
        (lambda: Safety().start(0.5), "No scorer `safety` is registered"),
        (lambda: get_scorer("is_rigt"), "Did you mean `is_right`"),
        (lambda: get_scorer("is_right").start(0), "above 0"),
        (lambda: get_scorer("is_right").update(50), "from 0 to 1"),
        (lambda: get_scorer("is_right").update(float("nan")), "from 0 to 1"),
        (lambda: get_scorer("is_right").start(1, "nam = 'a'"), "Did you mean `name`"),
    ],
)
def test_bad_step_is_refused_and_changes_nothing(step, message):
    is_right.register()
    with pytest.raises(SetupError, match=message):
        step()
    assert list(map(told, list_scorers())) == [("STOPPED", 0, None)]


@pytest.mark.slow
def test_command_line_registers_starts_updates_and_stops():
    Path("shop").mkdir()
    Path("shop/suite.yaml").write_text("watch: inbox")
    Path("shop/shop_checks.py").write_text("def fine(outputs) -> bool:\n    return True\n")

    def online(*arguments):
        ran = command("online", *arguments, "--suite", "shop", "--json")
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    assert online("register", "shop_checks.py:fine")["status"] == "STOPPED"
    online("start", "fine", "--sample-rate", "10%", "--filter", "name = 'chat'")
    assert online("update", "fine", "--sample-rate", "1")["filter"] == "name = 'chat'"
    assert scored(suite_of(store="shop/.evals"), [traced(0)]).metrics["fine/mean"] == 1
    assert [online("stop", "fine")] == online("list")
