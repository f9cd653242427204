import re

import httpx
import pytest

from eval_pipeline_tests.cases import answered, exact
from eval_pipeline_tests.projects import command, started
from eval_pipeline_tests.viewer.serving import browsing, viewing

TOKEN = "a-token:of-many-letters"


def test_a_write_from_another_origin_is_refused(viewer):
    def write(**headers):
        return viewer.post("/runs/latest/review", headers=headers).status_code

    for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
        assert write(origin=origin) == 403
    assert write(**{"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}) == 403
    assert write(origin=str(viewer.base_url).rstrip("/")) != 403


def test_a_link_from_dagster_may_be_followed(viewer):
    headers = {"sec-fetch-site": "same-site", "sec-fetch-dest": "document"}
    assert viewer.get("/", headers=headers).status_code == 200


def test_an_unknown_host_is_refused(viewer):
    for host in ("other.test", "localhost.other.test:80", "127.0.0.1.other.test"):
        assert viewer.get("/", headers={"host": host}).status_code == 403
    assert viewer.get("/", headers={"host": "localhost:3100"}).status_code == 200


def test_the_token_is_taken_as_a_password_or_a_bearers_and_never_from_the_address():
    with viewing(token=TOKEN) as viewer:
        for address in ("/", "/static/base.css", f"/?token={TOKEN}"):
            assert viewer.get(address).headers["www-authenticate"].startswith("Basic ")
        for wrong in (("ann", f"{TOKEN}x"), (TOKEN, ""), ("", "")):
            assert viewer.get("/", auth=wrong).status_code == 401
        for wrong in (b"Basic", b"Basic a", "Basic é".encode(), f"Basic {TOKEN}"):
            assert viewer.get("/", headers={"authorization": wrong}).status_code == 401
        assert viewer.get("/", auth=("ann", TOKEN)).status_code == 200
        assert viewer.get("/", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
        # A browser that has signed in sends the password along with any page's form.
        foreign = viewer.post("/", auth=("ann", TOKEN), headers={"origin": "http://other.test"})
        assert foreign.status_code == 403


@pytest.mark.slow
def test_view_needs_a_token_beyond_loopback(evaluate):
    evaluate(answered(1), [exact])
    refused = command("view", "--host", "0.0.0.0", "--port", 0)
    assert refused.returncode == 2
    assert "set EVAL_PIPELINE_TOKEN first" in " ".join(refused.stderr.split())


@pytest.mark.slow
def test_a_browser_signs_in_and_the_token_is_not_printed(evaluate, monkeypatch):
    evaluate(answered(1), [exact], name="bot")
    monkeypatch.setenv("EVAL_PIPELINE_TOKEN", TOKEN)
    with started("view", "--port", 0) as server:
        greeting = server.stdout.readline()
        url = re.search(r"http://127\.0\.0\.1:\d+", greeting)[0]
        assert httpx.get(url, trust_env=False, timeout=60).status_code == 401
        with browsing(url, http_credentials={"username": "ann", "password": TOKEN}) as page:
            page.goto("/")
            assert page.inner_text("h2") == "bot"
        server.terminate()
        assert TOKEN not in greeting + "".join(server.communicate(timeout=60))
