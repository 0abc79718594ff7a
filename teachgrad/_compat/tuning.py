"""Switches that tune PyTorch's kernels. Programs set them in passing, so they are remembered.

None changes a result here: on the CPU every kernel is deterministic and fully precise, backward
runs on the thread that called it, and NumPy takes its threads from `OMP_NUM_THREADS` as it starts.
"""

import os
from contextlib import ContextDecorator
from dataclasses import dataclass

from teachgrad.core.errors import user_error, warn

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "get_num_threads",
    "is_deterministic_algorithms_warn_only_enabled",
    "set_float32_matmul_precision",
    "set_flush_denormal",
    "set_num_interop_threads",
    "set_num_threads",
    "use_deterministic_algorithms",
]


@dataclass
class _Switches:
    threads: int = os.cpu_count() or 1
    interop_threads: int = threads
    multithreading: bool = True
    deterministic: bool = False
    warn_only: bool = False
    precision: str = "highest"


_chosen = _Switches()


def _positive(count: int) -> int:
    if not isinstance(count, int) or count < 1:
        raise user_error(RuntimeError, f"a number of threads is a positive integer, not {count!r}.")
    return count


def set_num_threads(count: int, /) -> None:
    _chosen.threads = _positive(count)


def get_num_threads() -> int:
    return _chosen.threads


def set_num_interop_threads(count: int, /) -> None:
    _chosen.interop_threads = _positive(count)


def get_num_interop_threads() -> int:
    return _chosen.interop_threads


class set_multithreading_enabled(ContextDecorator):
    """A statement, a `with` block or a decorator, like `set_grad_enabled`."""

    def __init__(self, mode: bool) -> None:
        self.mode, self.prev, _chosen.multithreading = mode, _chosen.multithreading, mode

    def __enter__(self) -> None:
        _chosen.multithreading = self.mode

    def __exit__(self, *exc_info: object) -> None:
        _chosen.multithreading = self.prev


def is_multithreading_enabled() -> bool:
    return _chosen.multithreading


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    _chosen.deterministic, _chosen.warn_only = mode, warn_only


def are_deterministic_algorithms_enabled() -> bool:
    return _chosen.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    return _chosen.warn_only


def set_float32_matmul_precision(precision: str) -> None:
    if precision in ("highest", "high", "medium"):
        _chosen.precision = precision
    else:
        warn(f"{precision!r} is not one of 'highest', 'high' and 'medium', so nothing changes.")


def get_float32_matmul_precision() -> str:
    return _chosen.precision


def set_flush_denormal(mode: bool, /) -> bool:
    """False is how PyTorch says that the processor cannot be told to."""
    return False
