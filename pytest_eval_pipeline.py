"""What pytest loads at each start. It lies outside the package so as to import none of it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from eval_pipeline import Result

# A report's properties are what xdist's workers send back.
_PROPERTY = "evaluation"


@pytest.fixture
def run_evaluation(request: pytest.FixtureRequest) -> Callable[..., "Result"]:
    """Takes the arguments of `evaluate()`, or a suite file. Fails unless the verdict is a pass."""
    from eval_pipeline.pytest_plugin import evaluate_in_test

    def record(run: str) -> None:
        request.node.user_properties.append((_PROPERTY, run))

    return partial(evaluate_in_test, request.node, record)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    lines = [
        f"{run}  {report.nodeid}"
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "teardown"
        for name, run in report.user_properties
        if name == _PROPERTY
    ]
    if lines:
        terminalreporter.section("evaluations")
        for line in sorted(lines):
            terminalreporter.line(line)
        terminalreporter.line("To see a run's rows: eval-pipeline show RUN")
