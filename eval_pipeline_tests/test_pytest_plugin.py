import re
import subprocess
import sys
from pathlib import Path

import pytest

from eval_pipeline import Result, make_judge
from eval_pipeline_tests.projects import Project

TESTS = """\
import pytest
from eval_pipeline import scorer

ROWS = [{"inputs": {"n": 1}, "tags": {"topic": "sums"}}]

@scorer
def positive(outputs):
    return outputs > 0

@scorer
def broken(outputs):
    raise RuntimeError("the scorer broke")

@pytest.mark.parametrize("sign", [1, -1], ids=["up", "down [a] :: b"])
def test_sign(run_evaluation, sign):
    run_evaluation(ROWS, [positive], lambda n: sign * n)

def test_unknown(run_evaluation):
    run_evaluation(ROWS, [broken], lambda n: n)

def test_refused(run_evaluation):
    run_evaluation(ROWS, [positive], lambda n: n, gates=["postive/mean >= 1"])

def test_file(run_evaluation):
    assert run_evaluation("bot/suite.yaml", limit=2).run.item_count == 2
"""


def run_pytest(tests, *options):
    Path("test_it.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-q", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=300).stdout


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_only_a_pass_passes_and_each_run_is_tagged_and_listed(options):
    project = Project()

    output = run_pytest(TESTS, *options)

    assert "3 failed, 2 passed" in output
    assert "FAIL: positive: 1 did not pass" in output
    assert "INCONCLUSIVE: broken: some rows are unknown" in output
    assert "No verdict. Gate" in output and "Did you mean `positive`?" in output
    assert not re.search(r"eval_pipeline/|Traceback|During handling", output)
    listed = re.findall(r"^([A-Z]+) +(\d\S+) .* test_it.py::(.+)$", output, re.MULTILINE)
    assert {test: verdict for verdict, _, test in listed} == {
        "test_sign[up]": "PASS",
        "test_sign[down [a] :: b]": "FAIL",
        "test_unknown": "INCONCLUSIVE",
        "test_file": "PASS",
    }
    ids = {test: run_id for _, run_id, test in listed}
    down = Result.load(ids["test_sign[down [a] :: b]"])
    assert down.traces[0].tags == {
        "topic": "sums",
        "pytest_test": "test_it.py::test_sign",
        "pytest_case": "down [a] :: b",
    }
    assert not down.run.is_side_run
    of_file = Result.load(ids["test_file"], project.store)
    assert of_file.traces[0].tags["pytest_test"] == "test_it.py::test_file"


@pytest.mark.slow
def test_other_tests_load_none_of_the_package():
    output = run_pytest(
        "import sys\n"
        "def test_it():\n"
        "    assert 'pytest_eval_pipeline' in sys.modules and 'eval_pipeline' not in sys.modules\n"
    )
    assert "1 passed" in output and "evaluations" not in output


@pytest.mark.slow
def test_tags_change_no_id_and_miss_no_cached_reply(evaluate, provider):
    judge = make_judge("fine", "Is {{ trace }} fine?", provider.model())
    rows = [{"inputs": {"question": "q1?"}}]

    plain, tagged = (
        evaluate(rows, [judge], lambda question: "a1.", tags=tags) for tags in ({}, {"a": "b"})
    )

    assert tagged.traces[0].tags == {"a": "b"}
    assert list(tagged.result_df["id"]) == list(plain.result_df["id"])
    assert (tagged.run.usage.calls, tagged.run.usage.cache_hits) == (0, 1)
