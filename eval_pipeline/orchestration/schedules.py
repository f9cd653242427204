"""Runs a suite on its schedule."""

import dagster as dg

from eval_pipeline.orchestration.source import Source


def define(source: Source) -> dg.Definitions:
    return dg.Definitions()
