"""Several judges of one question."""

__all__: list[str] = []
