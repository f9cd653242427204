"""Skips a test whose model cannot be had here."""

import pytest


def available(scorer):
    for fault in scorer.faults():
        if "needs the extra" not in fault and "couldn't connect" not in fault:
            pytest.fail(fault)
        pytest.skip(fault)
    return scorer
