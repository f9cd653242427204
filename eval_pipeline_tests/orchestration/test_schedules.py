import json
import os
import random
import subprocess
import sys
from contextlib import suppress

import dagster as dg
import pytest
from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.events import EngineEventData
from dagster._core.test_utils import create_run_for_test
from dagster._utils.schedules import is_valid_cron_string

from eval_pipeline import Suite
from eval_pipeline.orchestration import build_definitions
from eval_pipeline.orchestration.instance import open_instance
from eval_pipeline.records import SetupError
from eval_pipeline.store import Store
from eval_pipeline_tests.projects import Project

SCHEDULED = {"dagster/schedule_name": "bot_schedule"}


def test_schedule_is_on_from_the_start_in_its_time_zone():
    project = Project(schedule={"cron": "0 6 * * MON-FRI", "timezone": "america/new york"})
    defs = build_definitions(project.path, Project("plain").path)
    dg.Definitions.validate_loadable(defs)
    (schedule,) = defs.schedules
    assert schedule.cron_schedule == "0 6 * * mon-fri"
    assert schedule.execution_timezone == "America/New_York"
    assert schedule.default_status is dg.DefaultScheduleStatus.RUNNING
    assert [sensor.name for sensor in defs.sensors] == ["bot_alerts"]


@pytest.mark.parametrize(
    ("written", "fix"),
    [
        ("0 6 * *", "five fields"),
        (6, "five fields"),
        ("0 6 * * * Europe/Paris", "timezone: Europe/Paris"),
        ("0 24 * * *", "`24` is no hour"),
        ("*/0 * * * *", "is no minute"),
        ("0 0 31 4 *", "no day 31"),
        ({"cron": "@daily", "timezone": "Paris"}, "Did you mean `Europe/Paris`"),
        ({"cron": "@daily", "timezone": "GMT+2"}, "such as Europe/Paris"),
        ({"cron": "@daily", "time_zone": "UTC"}, "Did you mean `timezone`"),
    ],
)
def test_bad_schedule_is_refused_with_the_fix(written, fix):
    with pytest.raises(SetupError, match=fix):
        Suite(data=[], schedule=written)


def test_every_cron_that_is_taken_is_one_that_dagster_takes():
    terms = ["*", "*/2", "*/7", "0", "1", "2", "7", "30", "31", "1-5", "0-7", "5-1", "3/2", "7/2"]
    terms += ["1-6/2", "1,2", "*,1", "2-2", "sun", "mon-sat", "feb", "jan-dec/3", "?", "", "07"]
    chance, taken = random.Random(0), set()
    for _ in range(1500):
        parts = [chance.choice(terms) if chance.random() < 0.5 else "*" for _ in range(5)]
        with suppress(SetupError):
            taken.add(Suite(data=[], schedule=" ".join(parts)).schedule.cron)
    assert len(taken) > 200
    assert [cron for cron in taken if not is_valid_cron_string(cron)] == []


def test_run_is_skipped_while_the_last_lives_and_not_once_it_is_killed():
    def started(job, pid, tags):
        tags = tags | {".dagster/grpc_info": json.dumps({"host": "localhost", "socket": "s"})}
        run = create_run_for_test(instance, job, status=dg.DagsterRunStatus.STARTED, tags=tags)
        instance.report_engine_event("Started.", run, EngineEventData.in_process(pid))
        return run.run_id

    def requests():
        return schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests

    project = Project(schedule="0 6 * * *")
    (schedule,) = build_definitions(project.path).schedules
    waiting = [sys.executable, "-c", "input()"]
    with (
        open_instance(Store(project.store)) as instance,
        subprocess.Popen(waiting, stdin=subprocess.PIPE) as worker,
    ):
        by_hand = started("bot_evaluation", os.getpid(), {})
        assert len(requests()) == 1
        killed = [started(job, worker.pid, SCHEDULED) for job in ("bot_evaluation", "another")]
        assert not requests()
        worker.kill()
        worker.wait()
        assert len(requests()) == 1
        assert all(instance.get_run_by_id(each).is_failure for each in killed)
        assert not instance.get_run_by_id(by_hand).is_finished

        project.change(schedule=None)
        assert not requests()


@pytest.mark.parametrize("broken", ["gates: [", "data: x\nschedule: often", None])
def test_broken_edit_leaves_the_declarations_and_fails_the_run(broken):
    def names(defs):
        jobs = [*defs.jobs, *defs.schedules, *defs.sensors]
        checks = [key for assets in defs.assets for key in assets.check_keys]
        return {each.name for each in jobs + checks}

    project = Project(schedule="0 6 * * *", watch="inbox", alerts="HOOK", store="elsewhere")
    project.change(name="renamed")
    before = build_definitions(project.path)
    project.write("suite.yaml", broken) if broken else project.path.unlink()
    after = build_definitions(project.path)

    assert names(after) == names(before) > {"renamed_schedule", "renamed_alerts", "exact_mean"}
    result = after.resolve_job_def("renamed_evaluation").execute_in_process(raise_on_error=False)
    assert "Nothing was run" in result.get_step_failure_events()[0].step_failure_data.error.message


def test_run_launched_before_the_gates_changed_keeps_its_checks_and_obeys_the_new_gates():
    project = Project(wrong=[0])
    project.write(
        "defs.py",
        "import dagster, eval_pipeline.orchestration as o\n"
        f"defs = dagster.definitions(lambda: o.build_definitions({str(project.path)!r}))",
    )
    with DefinitionsLoadContext.scoped(DefinitionsLoadContext.get()):
        location = ReconstructableRepository.for_file(str(project.folder / "defs.py"), "defs")
        loaded = location.get_definition()
        project.change(gates=["exact/min >= 1"])
        rebuilt = location.with_repository_load_data(loaded.repository_load_data).get_definition()

    assert rebuilt.asset_graph.asset_check_keys == loaded.asset_graph.asset_check_keys
    result = rebuilt.get_job("bot_evaluation").execute_in_process(raise_on_error=False)
    assert [(c.check_name, c.passed) for c in result.get_asset_check_evaluations()] == [
        ("verdict", False)
    ]
