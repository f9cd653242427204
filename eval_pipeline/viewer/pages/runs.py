"""All runs, with their trends and drift."""

from starlette.routing import Route

routes: list[Route] = []
