"""Takes OTLP over HTTP into a watched folder."""

from eval_pipeline.online.receiver.app import TRACES_PATH, receiver_app
from eval_pipeline.online.receiver.endpoint import Receiver
from eval_pipeline.online.receiver.limits import Limits

__all__ = ["TRACES_PATH", "Limits", "Receiver", "receiver_app"]
