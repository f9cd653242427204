"""The receiver's routes, behind the guards."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from eval_pipeline.online.guards import Guarded
from eval_pipeline.online.receiver.endpoint import Receiver

TRACES_PATH = "/v1/traces"


def receiver_app(receiver: Receiver, token: str | None, more: Sequence[Route] = ()) -> ASGIApp:
    async def astray(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        reason = f"Only traces are taken, by POST to {TRACES_PATH}."
        response = receiver.refuse(request, error.status_code, reason)
        response.headers.update(error.headers or {})
        return response

    async def broken(request: Request, error: Exception) -> Response:
        return receiver.refuse(request, 500, "The receiver failed. Its log has the cause.")

    routes = [Route(TRACES_PATH, receiver.export, methods=["POST"]), *more]
    app = Starlette(routes=routes, exception_handlers={HTTPException: astray, Exception: broken})
    # Exporters take a redirect for success, or follow it without their body.
    app.router.redirect_slashes = False
    return Guarded(app, token, receiver.refuse)
