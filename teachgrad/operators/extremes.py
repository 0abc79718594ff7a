"""Largest and smallest elements."""

__all__: list[str] = []
