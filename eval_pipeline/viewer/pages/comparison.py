"""Two runs side by side."""

from starlette.routing import Route

routes: list[Route] = []
