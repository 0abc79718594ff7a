"""Signs, rounding and remainders."""

__all__: list[str] = []
