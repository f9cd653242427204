"""Evaluations as pytest tests."""
