import html
import re

import pytest

from eval_pipeline import Feedback, agreement, pairwise, review_queue, scorer
from eval_pipeline_tests.awkward import MARKUP, awkward_run
from eval_pipeline_tests.fake_provider import verdict
from eval_pipeline_tests.review.test_queue import RATIONALE, numbers, sampled, sure
from eval_pipeline_tests.viewer.showcase import showcase


def send(viewer, page, **fields):
    action = html.unescape(re.search(r'method="post" action="([^"]+)"', page.text)[1])
    return viewer.post(action, data=fields, follow_redirects=True)


def start(viewer, run_id, name="ann", **query):
    return send(
        viewer, viewer.get(f"/runs/{run_id}/review", params=query | {"rename": 1}), rater=name
    )


def test_a_reviewer_sees_the_verdict_only_after_labelling(viewer, evaluate):
    result = evaluate(numbers(30), [sure])
    queue, review = review_queue(result), f"/runs/{result.run_id}/review"
    blind = start(viewer, result.run_id, "Zoë; 李")
    assert not any(each in blind.text.lower() for each in (RATIONALE[-12:], "confidence", "random"))

    seen = send(viewer, blind, choice=0, rationale="Fine.", correction="One\r\ntwo")
    assert RATIONALE[-12:] in seen.text
    assert "random sample" in seen.text
    (label,) = result.store.labels.on(result.journal)
    assert label == (queue[0].position, "sure", "Zoë; 李", True, "Fine.", True, "One\ntwo", False)
    after = send(viewer, seen, next="", rationale="Added later.")
    assert f"<h1>{queue[1].item_id}</h1>" in after.text
    (label,) = result.store.labels.on(result.journal)
    assert (label.value, label.rationale, label.saw_verdict) == (True, "Added later.", False)
    send(viewer, seen, choice=1)
    (label,) = result.store.labels.on(result.journal)
    assert (label.value, label.saw_verdict, label.random_sample) == (False, True, True)
    assert "changed after" in repr(agreement(result, "sure"))

    send(viewer, viewer.get(review, params={"skip": 1}), choice=0)
    send(viewer, viewer.get(review, params={"row": queue[3].position}), choice=0)
    assert sampled(result) == {queue[0].position}
    send(viewer, viewer.get(review), choice=0)
    assert sampled(result) == {each.position for each in queue[:4]}

    elsewhere = {"Origin": "http://localhost:1"}
    assert viewer.post(f"{review}?row=9", data={"choice": 0}, headers=elsewhere).status_code == 403
    assert viewer.post(f"{review}?row=9", data={"choice": 7}).status_code == 400
    assert [viewer.get(f"{review}?row={row}").status_code for row in (99, "x")] == [404, 404]
    assert len(result.store.labels.on(result.journal)) == 4


@pytest.mark.slow
def test_the_blind_page_is_the_same_whatever_the_judge_said(viewer, evaluate):
    def page_for(value, **metadata):
        judge = scorer(lambda outputs: Feedback(value=value, metadata=metadata), name="judge")
        result = evaluate(numbers(1), [judge])
        return start(viewer, result.run_id).text.replace(result.run_id, "RUN")

    assert page_for("yes") == page_for("no", confidence=0.1, needs_review="The votes are tied.")


@pytest.mark.slow
def test_awkward_text_stays_text_on_both_pages(viewer):
    result = awkward_run()
    for summary in result.run.summaries:
        for position in range(5):
            blind = start(viewer, result.run_id, MARKUP, metric=summary.name, row=position)
            given = {"choice": 0} if 'name="choice"' in blind.text else {"label": MARKUP}
            seen = send(viewer, blind, **given, rationale=MARKUP, correction=MARKUP)
            fit = viewer.get(f"/runs/{result.run_id}/agreement", params={"metric": summary.name})
            for page in (blind, seen, fit):
                assert page.status_code == 200
                assert "&lt;script&gt;alert(1)" in page.text
                assert "<script>alert" not in page.text


@pytest.mark.slow
def test_a_session_is_labelled_once_from_any_turn_on_a_scale(viewer, evaluate):
    rows = [{"session_id": "s", "inputs": f"q{n}", "outputs": f"a{n}"} for n in range(3)]
    result = evaluate(rows, [scorer(lambda session: 0.25, name="calm", scale=(0, 1))])
    blind = start(viewer, result.run_id, row=2)
    refused = send(viewer, blind, label="7", rationale="My note")
    assert (refused.status_code, "My note" in refused.text) == (400, True)
    send(viewer, blind, label="0.75")
    assert agreement(result, "calm").mean_absolute_error == 0.5
    assert review_queue(result) == []


@pytest.mark.slow
def test_a_pairwise_label_is_of_the_side_that_was_shown(viewer, evaluate, start_provider):
    runs = [evaluate([{"inputs": "q", "outputs": side}], [sure]) for side in ("newer", "older")]
    found = pairwise(*runs, judge_model=start_provider(lambda _: verdict("A")).model())
    blind = start(viewer, found.run_id)
    assert not re.search("candidate<|baseline|contradiction|disagree", blind.text)
    seen = send(viewer, blind, choice=int(blind.text.index("newer") > blind.text.index("older")))
    assert "contradiction" in seen.text
    assert agreement(found.run_id, "preference").disagreements[0].label == 1


@pytest.fixture
def failed(own_folder):
    return showcase().candidate


@pytest.mark.slow
def test_from_a_failed_run_to_a_label_that_changes_the_agreement(failed, page):
    from playwright.sync_api import expect

    assert failed.verdict == "fail"
    wrong = next(row for row in failed.failing_rows() if row.name == "correctness" and row.value)
    page.goto("/")
    page.locator(f'a[href="/runs/{failed.run_id}"]:visible').first.click()
    page.get_by_role("link", name="Agreement", exact=True).click()
    expect(page.get_by_text("Nobody has labelled")).to_be_visible()
    page.go_back()
    page.locator(f'a[href="/runs/{failed.run_id}/rows/{wrong.position}"]:visible').first.click()

    def press(key, until):
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.get_by_text(until).first).to_be_visible()

    page.wait_for_url("**/rows/*")
    press("l", "Who is reviewing?")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type("ann")
    press("Enter", "Corrected answer")
    assert wrong.explanation not in html.unescape(page.content())
    press("c", "Corrected answer")
    page.keyboard.type("Yes, any day.")
    page.keyboard.press("Escape")
    press("n", "The judge said no")
    press("g", "The judge agrees on 1 of 1 row")
    assert failed.store.labels.on(failed.journal)[0].correction == "Yes, any day."

    page.go_back()
    press("y", "differs")
    press("g", "The judge agrees on 0 of 1 row")
    page.get_by_role("link", name=wrong.item_id, exact=True).click()
    page.wait_for_url(f"**/rows/{wrong.position}")
