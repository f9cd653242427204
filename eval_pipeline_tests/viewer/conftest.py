import pytest

from eval_pipeline_tests.viewer.serving import browsing, viewing


@pytest.fixture
def viewer(own_folder):
    """An HTTP client of a viewer over the test's default store, which may be filled later."""
    with viewing() as client:
        yield client


@pytest.fixture
def page(viewer):
    """Chromium, at that viewer. Mark the test slow."""
    with browsing(viewer.base_url) as page:
        yield page
