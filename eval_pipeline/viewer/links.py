"""Where each page is."""

import os
from typing import Any
from urllib.parse import quote, urlencode

DEFAULT_PORT = 3100
ADDRESS_VARIABLE = "EVAL_PIPELINE_VIEWER_URL"


class Links:
    """A link is None where its page is not to be had, as in a report."""

    def runs(self, **query: Any) -> str | None:
        return _url(query)

    def run(self, run_id: str, **query: Any) -> str | None:
        return _url(query, "runs", run_id)

    def row(self, run_id: str, position: int) -> str | None:
        return _url({}, "runs", run_id, "rows", position)

    def explanation(self, run_id: str, position: int, **query: Any) -> str | None:
        return _url(query, "runs", run_id, "rows", position, "explanation")

    def review(self, run_id: str, **query: Any) -> str | None:
        return _url(query, "runs", run_id, "review")

    def agreement(self, run_id: str, **query: Any) -> str | None:
        return _url(query, "runs", run_id, "agreement")

    def comparison(self, candidate: str, **query: Any) -> str | None:
        return _url(query, "runs", candidate, "compare")


def from_outside(link: str | None) -> str:
    """The link as another program must give it."""
    address = os.environ.get(ADDRESS_VARIABLE, "").strip() or f"http://127.0.0.1:{DEFAULT_PORT}"
    return "http://" * ("://" not in address) + address.rstrip("/") + (link or "/")


def _url(query: dict[str, Any], *steps: str | int) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return "/" + "/".join(quote(str(step), safe="") for step in steps) + (f"?{given}" * bool(given))
