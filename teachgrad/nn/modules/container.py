"""Modules that hold others."""

__all__: list[str] = []
