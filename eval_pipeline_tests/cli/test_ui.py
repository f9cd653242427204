import os
import re
import shutil
import signal
import socket
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from eval_pipeline import Result
from eval_pipeline.store import Store
from eval_pipeline_tests.projects import command, copy_of_example, started, wait_until
from eval_pipeline_tests.viewer.serving import QUIET

pytestmark = pytest.mark.slow

_PATIENCE_MS = 120_000


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def playwright():
    module = pytest.importorskip("playwright.sync_api", reason="Install the `dev` extra.")
    if not shutil.which("chromium"):
        pytest.skip("There is no chromium on PATH.")
    module.expect.set_options(timeout=_PATIENCE_MS)
    return module


@pytest.fixture
def example(playwright):
    """The example, beside a copy whose first gate is out of its reach."""
    folder = copy_of_example()
    text = (folder / "suite.yaml").read_text().replace("name: support_bot", "name: strict")
    (folder / "strict.suite.yaml").write_text(text.replace(">= 0.8", ">= 0.95", 1))
    return folder


@pytest.fixture
def address(example):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    as_a_background_job = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with started("ui", "--port", port, preexec_fn=as_a_background_job) as server:
        try:
            wait_until(lambda: is_listening(port) or server.poll() is not None)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            printed, errors = server.communicate(timeout=120)
    assert printed.startswith(f"Starting Dagster at http://127.0.0.1:{port}/")
    assert "Warning" not in errors
    assert not is_listening(port)


@pytest.fixture
def page(playwright, address):
    def only_loopback(route):
        if urlsplit(route.request.url).hostname == "127.0.0.1":
            route.continue_()
        else:
            blocked.append(route.request.url)
            route.abort()

    blocked = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(base_url=address, viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(_PATIENCE_MS)
        page.context.route("**/*", only_loopback)
        yield page
        browser.close()
    assert blocked == []


def test_ui_materializes_the_example_and_shows_runs_from_the_command_line(
    playwright, example, page
):
    def see(text, name=None):
        playwright.expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()
        if name:
            page.screenshot(path=Path(os.environ.get("SCREENSHOTS", "."), f"{name}.png"))

    page.goto("/locations/eval_pipeline.definitions/asset-groups/support_bot")
    page.get_by_role("button", name="Materialize all").click()
    see("6 / 6 Passed", "materialized")
    clicked = Result.load(store=example / ".evals")
    assert (clicked.run.suite, clicked.verdict) == ("support_bot", "pass")

    page.goto("/locations/eval_pipeline.definitions/jobs/support_bot_evaluation/playground")
    see("limit: null", "launchpad")
    page.get_by_text("limit: null").click()
    page.keyboard.press("End")
    for key in ["Backspace"] * len("null") + ["3"]:
        page.keyboard.press(key)
    page.get_by_role("button", name="Launch Run").click()
    wait_until(lambda: Result.load(store=example / ".evals").run.row_limit == 3)

    assert command("run", example / "strict.suite.yaml").returncode == 1
    typed, _ = next(Store(example / ".evals").runs("strict"))
    page.goto("/assets/strict/metrics?view=checks")
    page.get_by_text("states_the_fact_mean", exact=True).first.click()
    see("states_the_fact/mean >= 0.95")
    see(re.compile(r"^Failed$"))
    see("First rows at fault: money-back", "failed-check")

    page.goto("/assets/strict/metrics?view=events")
    see("When will I get my money?", "metadata")

    page.goto("/runs")
    see(clicked.run.dagster_run_id[:8])
    see(typed.dagster_run_id[:8])
    see("strict/verdict: fail")
    see("launched_from: command line", "runs")
