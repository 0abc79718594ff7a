"""Powers and roots."""

__all__: list[str] = []
