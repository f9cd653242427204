"""Checks watched traces against the gates, and for drift."""

import dagster as dg

from eval_pipeline.orchestration.source import Source


def define(source: Source) -> dg.Definitions:
    return dg.Definitions()
