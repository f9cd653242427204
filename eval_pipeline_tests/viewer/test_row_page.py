import pytest

from eval_pipeline import Feedback, Span, Trace, add_labels, scorer
from eval_pipeline_tests.awkward import BRACES, FORMULA, MARKUP, awkward_run
from eval_pipeline_tests.viewer.parsing import Parsed
from eval_pipeline_tests.viewer.serving import NARROW
from eval_pipeline_tests.viewer.showcase import showcase


def shown(viewer, result, position, **query):
    reply = viewer.get(f"/runs/{result.run_id}/rows/{position}", params=query)
    return Parsed(reply.raise_for_status().text)


@pytest.fixture
def failed_run():
    return showcase().candidate


@pytest.mark.slow
def test_a_row_shows_why_it_failed_and_leads_on_by_keyboard(failed_run, viewer, page):
    result = failed_run
    page.goto(f"/runs/{result.run_id}/rows/0")
    assert page.locator(".said h3").first.inner_text() == "correctness"
    assert page.locator(".material mark").all_inner_texts() == [
        "Thanks for asking.",
        "You can return it within 14 days of purchase, and the postage is free.",
        "You can return it within 30 days of delivery, and the postage is free.",
    ]
    sent = "SELECT messages ->> '$[1].content', reply FROM {model_calls} WHERE position = 0"
    exchanges = {text for call in result.journal.query(sent) for text in call}
    assert len(exchanges) == 4
    assert exchanges <= set(page.locator("pre").all_text_contents())
    steps = [name.split()[0] for name in page.locator(".span .name").all_inner_texts()]
    assert steps == [
        "answer",
        "gather_facts",
        "search_policies",
        "look_up_customer",
        "write_answer",
    ]
    assert page.locator("[data-key=l]").get_attribute("href").endswith("/review?row=0")

    page.keyboard.press("n")
    page.wait_for_url("**/rows/1")
    page.set_viewport_size(NARROW)
    page.goto(f"/runs/{result.run_id}/rows/10")
    assert page.locator(".material img").evaluate("image => image.naturalWidth") == 320
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
    assert "My boots are too small." in shown(viewer, result, 14).text
    assert "The order service closed the connection." in shown(viewer, result, 8).text


def test_awkward_text_stays_text_on_every_row(viewer):
    result = awkward_run()
    pages = [shown(viewer, result, position) for position in range(5)]
    for each in pages:
        assert (each.attributes("src"), each.attributes("onerror")) == (["/static/keys.js"], [])
    text = "".join(each.text for each in pages)
    assert f"{FORMULA} {MARKUP} {BRACES}" in text
    for field in ("question", "answer", "expected", "context", "rationale", "app error"):
        assert rf"\x00\x07\x1b[31m \ud83d end {field}" in text
    assert f"NotJson({MARKUP})" in pages[1].text
    assert "end scorer error" in pages[3].text
    for absent in (5, 10**30):
        assert viewer.get(f"/runs/{result.run_id}/rows/{absent}").status_code == 404


def test_findings_labels_long_values_and_odd_traces(viewer, evaluate):
    @scorer
    def found(outputs):
        metadata = {
            "claims": [
                {"claim": "It is blue.", "verdict": "contradicted", "contradicting": [2]},
                7,
            ],
            "votes": [{"judge": "ann", "state": "scored", "value": "no", "weight": 2.0}],
            "sentences": [
                {"sentence": "Up.", "entailment": 0.9, "contradiction": 0.0, "wording": 1.0}
            ],
            "evidence": [
                {"quote": "la", "field": "outputs", "start": 5, "end": 7, "found": True},
                {"quote": "made up", "field": None, "found": False},
                "any form",
            ],
        }
        return Feedback(value=False, metadata=metadata)

    loop = [Span("a", "1", "2"), Span("b", "2", "1"), Span("orphan", "3", "gone")]
    rows = [
        {"id": "short", "inputs": "http://127.0.0.1:9/cat.png", "outputs": "😀 la la."},
        {"id": "long", "inputs": "q", "outputs": "word " * 20_000 + "THE END"},
        {"id": "loop", "trace": Trace([Span("top", "0", inputs="q", outputs="a"), *loop])},
    ]
    result = evaluate(rows, [found])
    add_labels(result, {"short": True}, rater="Ada")

    html = viewer.get(f"/runs/{result.run_id}/rows/0").text
    short = Parsed(html)
    assert "😀 la <mark>la</mark>." in html
    assert short.texts("img") == []
    for words in ("contradicted by chunk 2", "no ann, weight 2", "supported support 0.9"):
        assert words in short.text
    assert "made up not in the text" in short.text
    assert "found by Ada" in short.texts("h3")

    cut = shown(viewer, result, 1)
    assert "92,007 more characters" in cut.text
    assert "?whole=1" in cut.attributes("href")
    assert "THE END" not in cut.text
    assert "by Ada" not in cut.text
    assert "THE END" in shown(viewer, result, 1, whole=1).text
    assert shown(viewer, result, 2).attributes("class").count("span") == 4
