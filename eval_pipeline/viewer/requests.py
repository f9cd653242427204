"""What every page does with its request."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from eval_pipeline.engine import Result
from eval_pipeline.records import SetupError
from eval_pipeline.store import Store
from eval_pipeline.viewer.rendering import render


def store_of(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


def result_of(request: Request) -> Result:
    """The run that the address names."""
    store = store_of(request)
    try:
        return Result(store, *store.find(request.path_params["run_id"]))
    except SetupError as error:
        raise HTTPException(404, str(error)) from None


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)
