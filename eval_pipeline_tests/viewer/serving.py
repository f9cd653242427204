"""A viewer on loopback, and a browser that reaches nothing else."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from eval_pipeline.store import Store
from eval_pipeline.viewer.app import create_app
from eval_pipeline_tests.servers import served

WIDE = {"width": 1280, "height": 900}
NARROW = {"width": 390, "height": 844}

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def viewing(store=None, token=None):
    """Gives an HTTP client. `store` is a folder; by default, the test's own store."""
    return served(create_app(Store(store), token))


@contextmanager
def browsing(address=None, **options):
    """Gives a page. A script's error fails the test, as does a request for another machine."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Install the `dev` extra.")
    if not shutil.which("chromium"):
        pytest.skip("There is no chromium on PATH.")

    def only_loopback(route):
        url = urlsplit(route.request.url)
        if url.hostname == "127.0.0.1" or url.scheme == "file":
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    faults = []
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(base_url=address and str(address), viewport=WIDE, **options)
        page.set_default_timeout(60_000)
        page.context.route("**/*", only_loopback)
        page.on("pageerror", faults.append)
        yield page
        browser.close()
    assert faults == []
