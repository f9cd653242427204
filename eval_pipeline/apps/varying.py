"""An app with something changed, or another in its place."""

from collections.abc import Callable, Mapping
from typing import Any

from eval_pipeline.apps.described import is_url, to_predict_fn
from eval_pipeline.apps.model import ModelApp
from eval_pipeline.apps.remote import RemoteApp
from eval_pipeline.records import SetupError


def varied(app: Callable[..., Any] | None, change: Any) -> Callable[..., Any]:
    """A mapping changes some fields of a prompt or an endpoint, and an empty one nothing."""
    if callable(change):
        return change  # type: ignore[no-any-return]
    if isinstance(change, str) and is_url(change):
        return to_predict_fn(change)
    if not (change is None or isinstance(change, Mapping)):
        raise SetupError("Give a function, a URL, or fields of the app, such as {prompt: ...}.")
    if not change:
        if app is None:
            raise SetupError("It changes nothing, and the suite has no app. Give it one.")
        return app
    names_an_app = change.keys() & {"url", "model"}
    if isinstance(app, RemoteApp) and names_an_app <= type(app).model_fields.keys():
        return type(app)(**_merged(app, change))
    if not names_an_app:
        raise SetupError(
            "It changes a part of the app, and the suite's app is no prompt or endpoint. "
            "Give a function, or a whole app with its `model` or `url`."
        )
    return to_predict_fn(**change)


def _merged(app: RemoteApp, change: Mapping[str, Any]) -> dict[str, Any]:
    fields, model = {**dict(app), **change}, change.get("model")
    if isinstance(app, ModelApp) and model and isinstance(model, str):
        fields["model"] = app.model.replaced_by(model)
    elif isinstance(app, ModelApp) and isinstance(model, Mapping) and "name" not in model:
        fields["model"] = {**dict(app.model), **model}
    return fields
