"""One run."""

from starlette.routing import Route

routes: list[Route] = []
