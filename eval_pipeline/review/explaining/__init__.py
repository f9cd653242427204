"""Masks parts of a row, scores it again, and finds which parts drive the score."""
