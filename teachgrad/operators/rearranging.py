"""Repeating, flipping and masking by position."""

__all__: list[str] = []
