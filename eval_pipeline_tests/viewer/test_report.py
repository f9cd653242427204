from pathlib import Path

import pytest
from typer.testing import CliRunner

from eval_pipeline import SetupError, report, scorer
from eval_pipeline.cli import app
from eval_pipeline_tests.awkward import MARKUP, awkward_run
from eval_pipeline_tests.viewer.parsing import Parsed
from eval_pipeline_tests.viewer.serving import NARROW, browsing


def test_a_report_needs_nothing_else_and_its_text_stays_text():
    before, result = awkward_run(version=" before"), awkward_run()
    command = ["report", result.run_id, "--baseline", before.run_id, "--out"]
    assert CliRunner().invoke(app, [*command, "out/run.html"]).exit_code == 0
    page = Parsed(Path("out/run.html").read_text())
    assert page.attributes("src") == page.attributes("onerror") == page.texts("script") == []
    assert set(page.attributes("href")) - {f"#{id_}" for id_ in page.attributes("id")} == {
        "#",
        "data:,",
    }
    assert "#row-0" in page.attributes("href")
    assert page.texts("h1") == ["Failed"]
    assert page.texts("del")[0] == "before"
    assert MARKUP in page.text
    assert "leaves out" not in page.text

    assert CliRunner().invoke(app, [*command, "run.md"]).exit_code == 0
    assert CliRunner().invoke(app, [*command, "text.md", "--with-text"]).exit_code == 0
    assert before.run_id in Path("run.md").read_text()
    assert "question" not in Path("run.md").read_text()
    assert "question" in Path("text.md").read_text()
    with pytest.raises(SetupError, match=r"End it in `\.html` or `\.md`"):
        report(result, "run.pdf")
    with pytest.raises(SetupError, match="cannot be written"):
        report(result, "run.md/run.md")


@pytest.mark.slow
def test_a_report_of_many_long_rows_is_bounded_and_says_what_it_left_out(evaluate):
    @scorer
    def early(inputs):
        return inputs["n"] < 119

    long = {f"part {n}": "<" * 5000 for n in range(8)}
    result = evaluate([{"inputs": {"n": n}, "outputs": long} for n in range(120)], [early])
    path = report(result, "run.html")
    page = Parsed(path.read_text())
    rows = [id_ for id_ in page.attributes("id") if id_.startswith("row-")]
    assert path.stat().st_size < 5_100_000
    assert rows[0] == "row-119"
    assert f"leaves out the other {120 - len(rows)}." in page.text
    assert "Some long values are cut." in page.text


@pytest.mark.slow
def test_a_link_in_a_report_opens_its_row_in_a_browser():
    before = awkward_run(version=" before")
    path = report(awkward_run(), "run.html", before)
    with browsing() as page:
        page.set_viewport_size(NARROW)
        page.goto(path.absolute().as_uri())
        assert not page.locator("#row-0").is_visible()
        page.locator(".change h2 a").first.click()
        page.locator("#row-0").wait_for(state="visible")
        assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]


@pytest.mark.slow
def test_runs_under_way_and_derived_have_their_pages_and_reports(viewer, evaluate):
    @scorer
    def short(outputs):
        return len(outputs) < 5

    def texts_of(run_id):
        pages = (viewer.get(f"/runs/{run_id}/{page}") for page in ("rows/0", "compare"))
        html = [page.raise_for_status().text for page in pages]
        return [Parsed(each).text for each in (*html, report(run_id, "run.html").read_text())]

    def answer(question):
        seen.extend(texts_of("latest"))
        return "Yes."

    seen, rows = [], [{"inputs": {"question": "Is it?"}}]
    assert evaluate(rows, [short], answer).passed
    assert "has not been run on this row" in seen[0]
    assert "Come back when it has ended" in seen[1]
    assert "Is it?" in seen[2]
    row, compared, whole = texts_of(evaluate(rows, [short], rescore=True).run_id)
    assert "Yes." in row
    assert "No row that both runs have" in compared
    assert "Its traces are those of run" in whole
