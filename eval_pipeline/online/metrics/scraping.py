"""`GET /metrics`."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from prometheus_client.core import Metric
from prometheus_client.openmetrics.exposition import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from eval_pipeline.online.metrics import families
from eval_pipeline.online.metrics.counters import read_counters
from eval_pipeline.records import StoreError
from eval_pipeline.store import Store

# Prometheus gives a scrape 10 s.
_COUNTING_SECONDS = 3.0


@dataclass(slots=True)
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def scrape(
    store: Store,
    watched: Sequence[str] = (),
    more: Iterable[Metric] = (),
    seconds: float = _COUNTING_SECONDS,
) -> bytes:
    """The backlog is of the `watched` suites, and of any other that has a watched run."""
    try:
        reading = read_counters(store, seconds)
        suites = {*watched, *(suite for _, suite, kind, *_ in reading.totals if kind == "watch")}
        metrics = [*families.of_runs(reading), *families.of_backlog(store, suites), *more]
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"The counters of {store.path} cannot be kept: {error}.") from error
    return bytes(generate_latest(_Collected(metrics)))  # type: ignore[no-untyped-call]


def metrics_route(
    store: Store, watched: Sequence[str] = (), more: Callable[[], Iterable[Metric]] = tuple
) -> Route:
    one_at_a_time = asyncio.Lock()  # Or scrapes could take the threads that write traces.

    async def answer(request: Request) -> Response:
        async with one_at_a_time:
            try:
                text = await asyncio.to_thread(scrape, store, watched, list(more()))
            except StoreError as error:
                return PlainTextResponse(str(error), 503)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    return Route("/metrics", answer)
