"""A store's metrics in OpenMetrics."""

from eval_pipeline.online.metrics.families import of_receiver
from eval_pipeline.online.metrics.scraping import metrics_route, scrape

__all__ = ["metrics_route", "of_receiver", "scrape"]
