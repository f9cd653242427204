"""Which parts of a row drive a score."""

from starlette.routing import Route

routes: list[Route] = []
