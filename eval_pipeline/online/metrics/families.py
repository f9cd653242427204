"""The metrics, by their names in OpenMetrics."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from eval_pipeline.online.intake import backlog
from eval_pipeline.online.metrics.counters import MAX_NAMES, SPAN_SECONDS, Reading
from eval_pipeline.records import Verdict
from eval_pipeline.store import Store

_PREFIX = "eval_pipeline_"
_OF_RUNS = ("suite", "kind")
_COUNTERS = {
    "runs": ("Runs that ended.", "status", "verdict"),
    "feedback": ("Feedback that scorers gave, or failed to give.", "name", "outcome"),
    "model_calls": ("Requests to models, with each attempt.", "model", "outcome"),
    "throttles": ("Requests that a model refused with a 429.", "model"),
    "tokens": ("Tokens of the calls that a model answered.", "model", "direction"),
    "cost_dollars": ("US dollars, of the calls whose price is known.", "model"),
    "unpriced_calls": ("Answered calls whose cost is unknown.", "model"),
}


def of_runs(reading: Reading) -> Iterator[Metric]:
    for name, (meaning, *labels) in _COUNTERS.items():
        family = CounterMetricFamily(_PREFIX + name, meaning, labels=[*_OF_RUNS, *labels])
        for (counter, *values), total in reading.totals.items():
            if counter == name:
                family.add_metric(values, total)
        yield family
    yield _span_durations(reading)
    yield from _of_latest_runs(reading)
    meaning = "Runs that the counters lack, as they are yet to be read or cannot be."
    yield GaugeMetricFamily(f"{_PREFIX}uncounted_runs", meaning, reading.uncounted)


def of_backlog(store: Store, suites: Iterable[str]) -> Iterator[Metric]:
    meaning = "What waits to be scored, at the last look at the watched folder."
    family = GaugeMetricFamily(f"{_PREFIX}backlog", meaning, labels=["suite", "of"])
    for suite in sorted(suites)[:MAX_NAMES]:
        for name, count in backlog(store, suite).items():
            family.add_metric([suite, name], count)
    yield family


def of_receiver(spans: Mapping[str, int], answers: Mapping[int, int]) -> Iterator[Metric]:
    yield _counter("receiver_spans", "Spans in requests answered with 200.", "outcome", spans)
    by_code = {str(code): count for code, count in answers.items()}
    yield _counter("receiver_requests", "Requests, by their answer.", "code", by_code)


def _counter(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(_PREFIX + name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


def _span_durations(reading: Reading) -> Metric:
    name, labels = f"{_PREFIX}span_duration_seconds", [*_OF_RUNS, "span_type"]
    family = HistogramMetricFamily(name, "The app's spans.", labels=labels, unit="seconds")
    bounds, totals = [*map(str, SPAN_SECONDS), "+Inf"], Counter(reading.totals)
    for (counter, *values), seconds in reading.totals.items():
        if counter == "span_seconds":
            counts = (totals["span_count", *values, str(index)] for index in range(len(bounds)))
            family.add_metric(values, list(zip(bounds, accumulate(counts), strict=True)), seconds)
    return family


def _of_latest_runs(reading: Reading) -> Iterator[Metric]:
    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(_PREFIX + name, meaning, labels=[*_OF_RUNS, *labels])

    scores = gauge("score", "A metric's mean in the last whole run.", "name")
    verdicts = gauge("verdict", "1 for the verdict of the last whole run.", "verdict")
    ends = gauge("last_run_timestamp_seconds", "When the last whole run ended.")
    for labels, facts in reading.latest.items():
        for name, mean in facts["scores"].items():
            if mean is not None:
                scores.add_metric([*labels, name], mean)
        for verdict in Verdict if facts["verdict"] else ():
            verdicts.add_metric([*labels, verdict.value], verdict == facts["verdict"])
        ends.add_metric(labels, facts["ended"])
    yield from (scores, verdicts, ends)
