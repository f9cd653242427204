"""Fills the templates. Whatever is put into one is escaped."""

from datetime import UTC
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from eval_pipeline.analysis import describe_counts
from eval_pipeline.records.values import shorten, to_text
from eval_pipeline.reports import phrases
from eval_pipeline.reports.drift import describe_drift
from eval_pipeline.viewer.charts import place
from eval_pipeline.viewer.links import Links


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render({"links": Links()} | values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("eval_pipeline.viewer"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": phrases.counted,
        "counts": describe_counts,
        "dollars": phrases.dollars,
        "duration": phrases.duration,
        "fields": phrases.fields,
        "aggregates": phrases.headline_aggregates,
        "drift": describe_drift,
        "interval": phrases.interval,
        "moment": lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M}",
        "place": place,
        "scale": phrases.scale,
        "number": phrases.number,
        "shorten": shorten,
        "text": to_text,
    }
    return environment
