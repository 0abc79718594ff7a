"""Means, spreads and norms."""

__all__: list[str] = []
