"""A permission to multiply matrices less precisely, which teachgrad never uses."""

from types import SimpleNamespace

matmul = SimpleNamespace(allow_tf32=False)
