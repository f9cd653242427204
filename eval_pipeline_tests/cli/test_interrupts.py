import json
import re
import signal
from collections import Counter

import dagster as dg
import pytest

from eval_pipeline import Result
from eval_pipeline_tests.fake_provider import no_to_wrong_answers
from eval_pipeline_tests.projects import Project, command, judged_by, started, wait_until

CONCURRENCY = 4


def row_of(request):
    return int(re.search(r"\bq(\d+)\?", request.text)[1])


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=repr)
def test_signal_stops_the_paying_and_keeps_what_was_paid_for(stop, start_provider):
    def slow_after_eight(request):
        reply = no_to_wrong_answers(request)
        reply.delay = 2.0 if 8 < next(answers) <= 8 + CONCURRENCY else 0.0
        return reply

    answers = iter(range(1, 1000))
    provider = start_provider(slow_after_eight)
    project = Project(rows=40, concurrency=CONCURRENCY, **judged_by(provider))
    paid = 8 + CONCURRENCY
    with started("run", project.path) as process:
        wait_until(lambda: provider.counts["requests"] == paid)
        process.send_signal(stop)
        summary, errors = process.communicate(timeout=60)

    assert (process.returncode, provider.counts["requests"]) == (3, paid)
    assert summary.startswith("INCONCLUSIVE (stopped)")
    assert f"{paid} scored, {40 - paid} not run" in summary
    assert "--resume" in summary
    assert errors.startswith("Cancelled.")
    assert "Traceback" not in errors
    assert [run.status for run in project.dagster_runs()] == [dg.DagsterRunStatus.CANCELED]

    assert command("run", project.path, "--resume").returncode == 0
    assert (len(project.runs()), project.calls("app"), provider.counts["requests"]) == (1, 40, 40)


@pytest.mark.slow
def test_signal_before_the_run_begins_is_not_taken_for_a_verdict():
    project = Project()
    project.write("app.py", "import time\nopen('bot/app.log', 'w').write('.')\ntime.sleep(60)")
    with started("run", project.path) as process:
        wait_until(lambda: project.calls("app"))
        process.terminate()
        output = process.communicate(timeout=60)

    assert (process.returncode, output) == (130, ("", ""))


@pytest.mark.slow
def test_run_killed_twice_resumes_to_the_metrics_of_an_unbroken_one(start_provider):
    rows, wrong = 200, range(0, 200, 5)
    provider, unbroken_provider = start_provider(latency=0.05), start_provider()
    project = Project("bot", rows, wrong, concurrency=CONCURRENCY, **judged_by(provider))
    unbroken = Project("unbroken", rows, wrong, **judged_by(unbroken_provider))
    settled = []
    for answered, options in ((80, []), (140, ["--resume"])):
        with started("run", project.path, *options) as process:
            wait_until(lambda answered=answered: provider.counts["answered"] >= answered)
            process.kill()
        stored = Result.load(store=project.store)
        assert stored.run.status == "interrupted"
        scores = stored.result_df["correctness/value"]
        settled.append((len(provider.requests), set(scores.index[scores == "no"])))

    resumed = json.loads(command("run", project.path, "--resume", "--json").stdout)
    expected = json.loads(command("run", unbroken.path, "--json").stdout)

    assert resumed["metrics"] == expected["metrics"]
    assert resumed["metrics"]["correctness/mean"] == 0.8
    assert len(project.runs()) == 1
    assert provider.counts["asked_twice"] <= 2 * CONCURRENCY
    assert rows <= provider.counts["requests"] <= rows + 2 * CONCURRENCY
    assert Counter(map(row_of, provider.requests)).keys() == set(range(rows))
    for asked_by_then, noes in settled:
        assert noes
        assert noes.isdisjoint(map(row_of, provider.requests[asked_by_then:]))
    assert [run.status.value for run in project.dagster_runs()] == ["FAILURE", "FAILURE", "SUCCESS"]

    asked = provider.counts["requests"]
    again = json.loads(command("run", project.path, "--json").stdout)

    assert (provider.counts["requests"], again["usage"]["cache_hits"]) == (asked, rows)
    assert again["metrics"] == expected["metrics"]
