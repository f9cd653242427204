"""How far a judge agrees with people."""

from starlette.routing import Route

routes: list[Route] = []
