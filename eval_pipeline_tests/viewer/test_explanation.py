from html import unescape

import pytest

from eval_pipeline import Feedback, explain, scorer
from eval_pipeline_tests.awkward import AWKWARD, BRACES, FORMULA, MARKUP, awkward_run


@pytest.mark.slow
def test_the_page_gives_the_command_and_then_the_explanation_with_text_as_text(viewer):
    @scorer
    def picky(outputs):
        return Feedback(f"{MARKUP} metric", "alert" in str(outputs), AWKWARD)

    result = awkward_run()
    address = f"/runs/{result.run_id}/rows/0/explanation"
    before = viewer.get(address).text
    assert "eval-pipeline explain --store" in before

    found = explain(result.result_df["id"][0], picky, run=result, samples=40, progress=False)
    after = viewer.get(address).text
    assert "No explanation yet" not in after
    assert 'href="#step-1"' in after
    for shown in (before, after, found._repr_html_()):
        assert "<script>alert" not in shown
        assert "<img" not in shown
        assert all(text in unescape(shown) for text in (FORMULA, BRACES[:5]))
    assert viewer.get(f"/runs/{result.run_id}/rows/99/explanation").status_code == 404
