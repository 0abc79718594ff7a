"""Gathering and scattering."""

__all__: list[str] = []
