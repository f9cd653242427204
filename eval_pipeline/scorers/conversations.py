"""conversations."""

__all__: list[str] = []
