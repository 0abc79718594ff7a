"""Indexing."""

__all__: list[str] = []
