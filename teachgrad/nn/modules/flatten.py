"""Reshaping."""

__all__: list[str] = []
