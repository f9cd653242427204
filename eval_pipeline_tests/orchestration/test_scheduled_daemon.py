import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from eval_pipeline_tests.projects import COMMAND, Project, command, files_holding, wait_until
from eval_pipeline_tests.webhook import TOKEN, serving_a_webhook

pytestmark = pytest.mark.slow

_PATIENCE = 480
_HELD_APP = """\
import threading
from pathlib import Path

def answer(question):
    Path(__file__).with_name("called").touch()
    threading.Event().wait()
"""


@contextmanager
def daemon_over(project):
    with Path("daemon.log").open("w") as log:
        arguments = [*COMMAND, "daemon", project.path]
        daemon = subprocess.Popen(arguments, stdout=log, stderr=log, start_new_session=True)
    try:
        yield daemon
    finally:
        daemon.terminate()
        with suppress(subprocess.TimeoutExpired):
            daemon.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()


def test_failing_scheduled_suite_alerts_once_and_an_edit_clears_it_once(monkeypatch):
    def until(condition):
        wait_until(lambda: daemon.poll() is not None or condition(), _PATIENCE)
        assert daemon.poll() is None, Path("daemon.log").read_text()

    gates = ["exact/mean >= 0.75", "exact/error_count <= 0"]
    project = Project(wrong=[0, 1], gates=gates, schedule="* * * * *", alerts="HOOK")
    with serving_a_webhook() as webhook:
        monkeypatch.setenv("HOOK", webhook.url)
        with daemon_over(project) as daemon:
            until(lambda: webhook.taken)
            second = command("daemon", project.path)
            until(lambda: project.calls("app") >= 8)
            project.change(gates=["exact/mean >= 0.5", "exact/min >= 0"])
            until(lambda: len(webhook.taken) > 1)

    assert webhook.told() == [("verdict/fail", "firing"), ("verdict/fail", "cleared")]
    assert [run.verdict for run in project.runs()][:2] == ["fail", "fail"]
    assert webhook.taken[0]["facts"]["exact/mean"] == 0.5
    assert second.returncode == 2 and "already running" in second.stderr
    assert files_holding(TOKEN, Path()) == []


def test_run_killed_with_its_daemon_alerts_once_and_the_schedule_goes_on(monkeypatch):
    project = Project(schedule="* * * * *", alerts="HOOK", predict="held.py:answer")
    project.write("held.py", _HELD_APP)
    with serving_a_webhook() as webhook:
        monkeypatch.setenv("HOOK", webhook.url)
        with daemon_over(project) as daemon:
            wait_until((project.folder / "called").exists, _PATIENCE)
            # All are stopped first, so that none lives to report another's death.
            family = [psutil.Process(daemon.pid), *psutil.Process(daemon.pid).children(True)]
            for end in (psutil.Process.suspend, psutil.Process.kill):
                for process in family:
                    with suppress(psutil.NoSuchProcess):
                        end(process)
        assert project.dagster_runs()[0].status.value == "STARTED"
        project.change(predict="app.py:answer")
        with daemon_over(project):
            wait_until(lambda: len(webhook.taken) > 1, _PATIENCE)

    crash = "crash/bot_evaluation"
    assert webhook.told() == [(crash, "firing"), (crash, "cleared")]
    assert [run.status.value for run in project.dagster_runs()][:2] == ["FAILURE", "SUCCESS"]
