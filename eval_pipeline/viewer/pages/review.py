"""Rows for a person to label."""

from starlette.routing import Route

routes: list[Route] = []
