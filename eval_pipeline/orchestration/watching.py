"""Scores the traces that arrive in a watched folder."""

import dagster as dg

from eval_pipeline.orchestration.source import Source


def define(source: Source) -> dg.Definitions:
    return dg.Definitions()
