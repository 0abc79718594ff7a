"""The gamma function and its relatives, which NumPy lacks."""
