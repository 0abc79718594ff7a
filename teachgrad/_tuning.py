"""Switches that tune PyTorch's kernels. Programs set them in passing, so they are remembered.

None changes a result here: on the CPU every kernel is deterministic and fully precise, and NumPy
takes its number of threads from `OMP_NUM_THREADS` when it starts.
"""

import os
from types import SimpleNamespace

from teachgrad._errors import user_error

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_float32_matmul_precision",
    "get_num_threads",
    "set_float32_matmul_precision",
    "set_num_threads",
    "use_deterministic_algorithms",
]

_chosen = SimpleNamespace(threads=os.cpu_count() or 1, deterministic=False, precision="highest")


def set_num_threads(count: int, /) -> None:
    if not isinstance(count, int) or count < 1:
        raise user_error(RuntimeError, f"set_num_threads expects a positive integer, not {count}.")
    _chosen.threads = count


def get_num_threads() -> int:
    return int(_chosen.threads)


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    _chosen.deterministic = mode


def are_deterministic_algorithms_enabled() -> bool:
    return bool(_chosen.deterministic)


def set_float32_matmul_precision(precision: str) -> None:
    _chosen.precision = precision


def get_float32_matmul_precision() -> str:
    return str(_chosen.precision)
