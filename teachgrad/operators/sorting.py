"""Sorting and counting."""

__all__: list[str] = []
