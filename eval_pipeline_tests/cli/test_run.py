import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from eval_pipeline import Result
from eval_pipeline_tests.projects import (
    FAILING,
    INCONCLUSIVE,
    Project,
    command,
    copy_of_example,
    started,
)

_NOISY_APP = """\
import atexit, ctypes, os, subprocess, sys

print("on import")
atexit.register(print, "at exit")

def answer(question):
    print("from Python")
    os.write(1, b"from the descriptor")
    ctypes.CDLL(None).puts(b"from C")
    subprocess.run([sys.executable, "-S", "-c", "print('from a child')"])
    return f"a{question[1:-1]}."
"""
_HOLD_OPEN = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"


def exit_codes_of_two_runs_at_once(project):
    with started("run", project.path) as one, started("run", project.path) as other:
        outputs = [process.communicate(timeout=180)[0] for process in (one, other)]
        return [one.returncode, other.returncode], outputs


@pytest.mark.parametrize(
    ("settings", "verdict", "code"),
    [({}, "pass", 0), (FAILING, "fail", 1), (INCONCLUSIVE, "inconclusive", 3)],
)
def test_exit_code_is_the_verdict_and_dagster_has_the_run(settings, verdict, code):
    project = Project(**settings)
    done = command("run", project.path)
    (run,), (in_dagster,) = project.runs(), project.dagster_runs()

    assert (done.returncode, done.stderr) == (code, "")
    assert done.stdout.startswith(f"{verdict.upper()}  bot  4 rows, run {run.run_id}")
    assert (in_dagster.run_id, in_dagster.is_success) == (run.dagster_run_id, code == 0)
    assert in_dagster.tags["bot/verdict"] == verdict


def test_json_is_alone_on_standard_output_however_the_app_prints():
    project = Project(rows=1)
    project.write("app.py", _NOISY_APP)
    done = command("run", project.path, "--json")
    printed = json.loads(done.stdout)

    assert (printed["run_id"], printed["verdict"]) == (project.runs()[0].run_id, "pass")
    assert printed["metrics"]["exact/mean"] == 1
    for noise in ("on import", "at exit", "from Python", "descriptor", "from C", "from a child"):
        assert noise in done.stderr


@pytest.mark.slow
def test_store_is_the_option_or_else_the_variable():
    project = Project(wrong=[0])
    by_option = command("run", project.path, "--store", "my store", EVAL_PIPELINE_STORE="variable")
    assert not Path("variable").exists()
    command("run", project.folder, EVAL_PIPELINE_STORE="variable")

    assert Result.load(store="my store").run_id != Result.load(store="variable").run_id
    assert f"show {Result.load(store='my store').run_id} --store 'my store'" in by_option.stdout
    assert not project.store.exists()


@pytest.mark.slow
def test_rescore_takes_the_last_whole_run_and_not_a_limited_one():
    project = Project()
    whole, limited, rescored = (
        json.loads(command("run", project.path, "--json", *options).stdout)
        for options in ([], ["--limit", 1], ["--rescore"])
    )

    assert (limited["partial"], limited["metrics"]["exact/scored_count"]) == (True, 1)
    assert (rescored["parent_run_id"], rescored["metrics"]) == (whole["run_id"], whole["metrics"])
    assert (project.calls("app"), project.calls("scorer")) == (4 + 1, 4 + 1 + 4)


@pytest.mark.parametrize(
    ("settings", "options", "told"),
    [
        ({"gate": []}, [], ["unknown key `gate`", "Did you mean `gates`?"]),
        ({"predict": "app.py:anser"}, [], ["Did you mean `answer`?"]),
        (
            {"scorers": ["Correctness"], "gates": ["corectness/mean >= 1"]},
            [],
            ["2 problems", "judge_model", "corectness"],
        ),
        ({}, ["--store", "bot/app.py/store"], ["cannot be written"]),
        ({}, ["--from", "latest"], ["Add --resume or --rescore"]),
        ({}, ["--limit", 0], ["--limit"]),
    ],
    ids=["unknown key", "missing function", "preflight", "store", "from alone", "limit"],
)
def test_bad_set_up_exits_2_with_the_fix_and_no_traceback(settings, options, told):
    project = Project(**settings)
    done = command("run", project.path, "--json", *options)

    assert (done.returncode, done.stdout, project.calls("app")) == (2, "", 0)
    assert [words for words in told if words not in done.stderr] == []
    assert "Traceback" not in done.stderr
    assert done.stderr.count("Nothing was run") <= 1


def test_run_with_no_suite_here_says_how_to_make_one():
    done = command("run")

    assert done.returncode == 2
    assert "suite.yaml" in done.stderr
    assert "eval-pipeline init" in done.stderr


@pytest.mark.slow
def test_two_first_runs_at_once_share_a_store():
    project = Project()

    assert exit_codes_of_two_runs_at_once(project)[0] == [0, 0]
    assert [run.verdict for run in project.runs()] == ["pass", "pass"]
    assert [run.is_success for run in project.dagster_runs()] == [True, True]


@pytest.mark.slow
def test_runs_finish_while_another_process_holds_the_database():
    project = Project()
    command("run", project.path)
    database = project.store / "evals.duckdb"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _HOLD_OPEN, database], **pipes) as holder:
        holder.stdout.readline()
        codes, outputs = exit_codes_of_two_runs_at_once(project)
        refused = command("sync")
        counted = command("sql", "SELECT count(*) AS runs FROM runs", "--json")
        holder.communicate(b"\n")

    assert codes == [0, 0]
    assert all("not yet in evals.duckdb" in output for output in outputs)
    assert refused.returncode == 2
    assert "another program has it open" in refused.stderr
    assert json.loads(counted.stdout) == [{"runs": 3}]
    assert command("sync").returncode == 0
    with duckdb.connect(database, read_only=True) as connection:
        assert connection.sql("SELECT count(*) FROM runs").fetchall() == [(3,)]


def test_init_writes_a_suite_that_passes_and_never_overwrites_it():
    written = command("init", "my evals")
    assert "eval-pipeline run 'my evals/suite.yaml'" in written.stdout
    assert command("run", "my evals/suite.yaml").returncode == 0

    Path("my evals/checks.py").write_text("# mine")
    again = command("init", "my evals")

    assert again.returncode == 2
    assert "nothing was written" in again.stderr
    assert Path("my evals/checks.py").read_text() == "# mine"


def test_example_passes_with_no_key_and_has_honest_failures():
    done = command("run", copy_of_example(), "--json", OPENAI_API_KEY="")
    metrics = json.loads(done.stdout)["metrics"]

    assert done.returncode == 0
    assert metrics["states_the_fact/mean"] == pytest.approx(15 / 17)
    assert metrics["never_repeats_itself/scored_count"] == 1


@pytest.mark.slow
def test_judged_example_runs_on_the_endpoint_in_the_environment(provider):
    suite = copy_of_example() / "judged.suite.yaml"
    done = command("run", suite, "--json", OPENAI_API_BASE=provider.url)
    usage = json.loads(done.stdout)["usage"]

    assert done.returncode == 0
    assert usage["calls"] == provider.counts["answered"]
    assert usage["calls"] + usage["cache_hits"] == 3 * 17 + 1


_FINAL_ANSWER = """\
def final(text):
    last = text.strip().splitlines()[-1]
    return last.removeprefix("A: ").replace(",", "") if last.startswith("A: ") else None

def right(outputs, expectations):
    return final(outputs) == final(expectations["ground_truth"])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "right"),
    [
        ("6b_finetuning", 146),
        ("6b_verification", 266),
        ("175b_finetuning", 225),
        ("175b_verification", 371),
    ],
)
def test_gsm8k_solutions_get_their_published_scores(model, right, public_data):
    columns = {"inputs": ["question"], "outputs": f"{model}.solution"}
    project = Project(
        data=str(public_data / "gsm8k/example_model_solutions.jsonl"),
        columns=columns | {"expectations": ["ground_truth"]},
        predict=None,
        scorers=["checks.py:right"],
        gates=["right/mean >= 0.5"],
    )
    project.write("checks.py", _FINAL_ANSWER)
    done = command("run", project.path, "--json")
    metrics = json.loads(done.stdout)["metrics"]

    assert metrics["right/scored_count"] == 660
    assert metrics["right/mean"] == pytest.approx(right / 660)
    assert done.returncode == (0 if right >= 330 else 1)
