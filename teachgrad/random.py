"""`torch.random`: seeding, saving and restoring the source of random numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from teachgrad.core.arrays.devices import Device
from teachgrad.core.operators.creation.generator import Generator, default_generator
from teachgrad.core.tensor import Tensor

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def manual_seed(seed: int) -> Generator:
    """From here on, the numbers are those that PyTorch draws on the CPU after the same call."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    return default_generator.seed()


def initial_seed() -> int:
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    default_generator.set_state(new_state)


@contextmanager
def fork_rng(
    devices: Iterable[Device] | None = None, enabled: bool = True, device_type: str = "cuda"
) -> Iterator[None]:
    """Whatever the block draws is drawn again after it. One generator serves every device."""
    before = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(before)
