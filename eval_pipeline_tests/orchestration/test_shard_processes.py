"""Sharded runs from the command line: in processes of this machine, and on Celery workers."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import dagster as dg
import pytest

from eval_pipeline import Suite
from eval_pipeline_tests.projects import COMMAND, Project, command, files_holding, wait_until
from eval_pipeline_tests.servers import postgres_server, redis_server, running

pytestmark = pytest.mark.slow

ROWS = 400
CALLS = 2 * ROWS
CONCURRENCY = 4
PATIENCE = 600

# It tells which processes are at work, and in which process group.
APP = """\
import os
from pathlib import Path

def answer(question):
    Path(__file__).with_name(f"{os.getpid()}-{os.getpgrp()}.shard").touch()
    number = int(question[1:-1])
    return "WRONG-ANSWER" + question if number % 5 == 0 else f"a{number}."
"""
INSTANCE = """\
telemetry: {enabled: false}
storage: {postgres: {postgres_url: {env: DAGSTER_POSTGRES_URL}}}
"""


@pytest.fixture
def provider(start_provider):
    return start_provider(latency=0.03)


@pytest.fixture
def project(provider):
    project = Project(
        rows=ROWS,
        shards=2,
        concurrency=CONCURRENCY,
        judge_model=provider.model(),
        scorers=["Correctness", "Safety", "checks.py:exact"],
        gates=["correctness/mean >= 0.75"],
    )
    project.write("app.py", APP)
    return project


@contextmanager
def launched(project, *arguments, **environment):
    run = (*COMMAND, "run", project.path, "--json", *arguments)
    with running(*run, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        yield process


def outcome(process):
    printed = process.communicate(timeout=PATIENCE)[0]
    return process.returncode, json.loads(printed)


def shards_at_work(run, project, provider):
    """Each one's process and group, once both are well under way."""

    def under_way():
        assert run.poll() is None, "The run has ended."
        begun = len(list(project.folder.glob("*.shard")))
        return begun == 2 and provider.stats()["answered"] > CALLS // 8

    wait_until(under_way, PATIENCE)
    return [tuple(map(int, path.stem.split("-"))) for path in project.folder.glob("*.shard")]


def assert_as_one_process(result, project, provider, evaluate, *, calls_lost):
    requests = provider.stats()["requests"]
    assert CALLS <= requests <= CALLS + calls_lost
    assert result["usage"]["calls"] == CALLS
    provider.latency = 0
    alone = evaluate(Suite.load(project.path), store="alone")
    assert result["metrics"] == alone.metrics
    assert result["metrics"]["correctness/mean"] == 0.8
    assert result["intervals"] == json.loads(json.dumps(alone.intervals))


def test_killed_shard_starts_again_and_costs_only_its_calls_in_flight(project, provider, evaluate):
    with launched(project) as run:
        (shard, _), _ = shards_at_work(run, project, provider)
        os.kill(shard, signal.SIGKILL)
        assert provider.stats()["answered"] < 0.45 * CALLS  # Neither has finished.
        code, result = outcome(run)

    assert code == 0
    assert_as_one_process(result, project, provider, evaluate, calls_lost=CONCURRENCY)


def test_ctrl_c_keeps_the_calls_in_flight_and_other_shards_resume(project, provider, evaluate):
    with launched(project) as run:
        shards_at_work(run, project, provider)
        os.killpg(run.pid, signal.SIGINT)
        code, stopped = outcome(run)
    assert (code, stopped["status"]) == (3, "stopped")
    assert "cancelled" in stopped["reason"]

    project.change(shards=3)
    with launched(project, "--resume") as run:
        code, result = outcome(run)

    assert (code, result["run_id"]) == (0, stopped["run_id"])
    assert_as_one_process(result, project, provider, evaluate, calls_lost=0)


def test_shard_that_always_dies_leaves_the_run_inconclusive():
    project = Project(rows=12, shards=2, gates=["exact/mean >= 0.01"])
    dying = "import os\n\ndef answer(question):\n    question == 'q0?' and os._exit(9)\n"
    project.write("app.py", dying + "    return f'a{question[1:-1]}.'\n")

    with launched(project) as run:
        code, result = outcome(run)

    assert (code, result["verdict"]) == (3, "inconclusive")
    assert "of 2 did not finish" in result["reason"]
    assert result["metrics"]["exact/scored_count"] > 0


def test_job_takes_shards_and_the_command_scores_its_traces_again(tmp_path):
    project = Project(rows=12, shards=2)
    environment = {"EVAL_PIPELINE_SUITES": str(project.path), "DAGSTER_HOME": str(tmp_path)}
    job = ("job", "execute", "-m", "eval_pipeline.definitions", "-j", "bot_evaluation")
    done = subprocess.run(
        [sys.executable, "-m", "dagster", *job], env=os.environ | environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert b'"evaluate_bot.shard_2" in subprocess' in done.stderr

    with launched(project, "--rescore") as run:
        code, result = outcome(run)

    assert (code, result["parent_run_id"]) == (0, project.runs()[0].run_id)
    assert (project.calls("app"), project.calls("scorer")) == (12, 24)


def test_run_whose_processes_were_all_killed_is_resumed_in_one(project, provider, evaluate):
    with launched(project) as run:
        shards_at_work(run, project, provider)
    project.change(shards=1)

    with launched(project, "--resume", EVAL_PIPELINE_CACHE="elsewhere") as run:
        code, result = outcome(run)

    assert (code, len(project.runs())) == (0, 1)
    assert_as_one_process(result, project, provider, evaluate, calls_lost=2 * CONCURRENCY)


def test_bad_input_is_refused_as_in_one_process():
    refused = command("run", Project(shards=2, gates=["exakt/mean >= 1"]).path)

    assert refused.returncode == 2
    assert "exakt" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.fixture
def cluster(project, tmp_path, monkeypatch):
    """Two workers, each with a cache of its own. Only they have the provider's key."""
    with ExitStack() as stack:
        broker = stack.enter_context(redis_server())
        shared = {"DAGSTER_POSTGRES_URL": stack.enter_context(postgres_server())}
        shared["EVAL_PIPELINE_BROKER"] = broker
        monkeypatch.setenv("DAGSTER_POSTGRES_URL", shared["DAGSTER_POSTGRES_URL"])
        (tmp_path / "shared/dagster").mkdir(parents=True)
        (tmp_path / "shared/dagster/dagster.yaml").write_text(INSTANCE)
        for name in ("one", "two"):
            (home := tmp_path / name).mkdir()
            worker = (sys.executable, "-m", "celery", "-A", "eval_pipeline.orchestration.worker")
            start = (*worker, "worker", "--concurrency", 1, "--hostname", name)
            stack.enter_context(running(*start, cwd=home, env=os.environ | shared | {"HOME": home}))
        yield shared | {"EVAL_PIPELINE_STORE": "shared", "OPENAI_API_KEY": ""}


def test_celery_workers_give_the_metrics_of_one_process(cluster, project, provider, evaluate):
    with launched(project, **cluster) as run:
        groups = {group for _, group in shards_at_work(run, project, provider)}
        code, result = outcome(run)

    assert code == 0
    assert len(groups - {run.pid}) == 2
    with dg.DagsterInstance.from_config("shared/dagster") as instance:
        assert "Postgres" in type(instance.run_storage).__name__
        (stored,) = instance.get_runs()
        assert stored.is_success
        assert len(instance.get_asset_keys()) == 5
    assert not files_holding(os.environ["OPENAI_API_KEY"], project.folder.parent / "shared")
    assert_as_one_process(result, project, provider, evaluate, calls_lost=0)


def test_killed_celery_worker_costs_only_its_calls_in_flight(cluster, project, provider, evaluate):
    with launched(project, **cluster) as run:
        (_, worker), _ = shards_at_work(run, project, provider)
        os.killpg(worker, signal.SIGKILL)
        assert provider.stats()["answered"] < 0.45 * CALLS  # Neither has finished.
        code, result = outcome(run)

    assert code == 0
    assert len(list(project.folder.parent.glob("*/.cache/eval-pipeline/cache.sqlite"))) == 2
    assert_as_one_process(result, project, provider, evaluate, calls_lost=CONCURRENCY)


def test_cancel_reaches_celery_workers(cluster, project, provider):
    provider.latency = 0.2
    with launched(project, **cluster | {"OPENAI_API_KEY": os.environ["OPENAI_API_KEY"]}) as run:
        shards_at_work(run, project, provider)
        run.send_signal(signal.SIGINT)
        code, result = outcome(run)

    assert (code, result["status"]) == (3, "stopped")
    assert result["usage"]["calls"] == provider.stats()["requests"] < CALLS
