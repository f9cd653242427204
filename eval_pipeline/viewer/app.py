"""The viewer, as an app for a server."""

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eval_pipeline.online.guards import Guarded
from eval_pipeline.records import SetupError, StoreError
from eval_pipeline.reports import phrases
from eval_pipeline.store import Store
from eval_pipeline.viewer.pages import agreement, comparison, explanation, review, row, run, runs
from eval_pipeline.viewer.requests import page

_PAGES = (runs, run, row, explanation, comparison, review, agreement)
_HEADERS = {
    # Even if some text were not escaped, it could neither run nor fetch anything.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
        "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(store: Store, token: str | None = None) -> ASGIApp:
    static = Mount("/static", StaticFiles(packages=[("eval_pipeline.viewer", "static")]))
    app = Starlette(
        routes=[*(route for each in _PAGES for route in each.routes), static],
        exception_handlers=dict.fromkeys((HTTPException, SetupError, StoreError), _error_page),
    )
    app.state.store = store
    return _with_headers(Guarded(app, token, sign_in=True))


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return page("error.html", error.status_code, message=error.detail)
    status = 400 if isinstance(error, SetupError) else 500
    return page("error.html", status, message=phrases.without_keys(str(error)))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return serve
