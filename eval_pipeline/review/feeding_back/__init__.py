"""What reviewed runs give back: regression tests, training data, and what to fix first."""
