"""Padding and interpolation."""

__all__: list[str] = []
