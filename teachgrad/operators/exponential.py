"""Exponentials and logarithms."""

__all__: list[str] = []
