import os
from pathlib import Path

import dagster as dg

from eval_pipeline.orchestration import build_definitions
from eval_pipeline_tests.online.inboxes import line, root


def test_the_sensor_and_the_schedules_can_be_tried_with_no_instance():
    Path("suite.yaml").write_text(
        "name: bot\ndata: a.csv\nscorers: [ExactMatch]\nschedule: 0 6 * * *\nwatch: inbox/\n"
    )
    Path("inbox").mkdir()
    Path("inbox/a.jsonl").write_text(line(root(1)))
    os.utime("inbox/a.jsonl", (1, 1))
    repository = build_definitions("suite.yaml").get_repository_def()

    sensor = repository.get_sensor_def("bot_new_traces")
    assert isinstance(sensor(dg.build_sensor_context()), dg.RunRequest)
    assert isinstance(
        repository.get_schedule_def("bot_schedule")(dg.build_schedule_context()), dg.RunRequest
    )
