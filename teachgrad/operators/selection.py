"""Choosing between values, element by element."""

__all__: list[str] = []
