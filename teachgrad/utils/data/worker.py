"""What `num_workers` means here: the workers take turns in the one process.

Nothing gets faster. But each has its own copy of the dataset and its own random numbers, as in
PyTorch, so a program sees the batches that it would see there.
"""

import copy
import random
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from teachgrad.core.arrays.random import DEFAULT_STREAM, Stream

T = TypeVar("T")


class WorkerInfo:
    def __init__(self, id: int, num_workers: int, epoch_seed: int, dataset: Any) -> None:
        self.id, self.num_workers, self.seed = id, num_workers, epoch_seed + id
        mixed = np.random.SeedSequence([id, epoch_seed % 2**32, epoch_seed >> 32, 0])
        self.dataset = copy.copy(dataset)
        self._states: tuple[Any, Any, Any] = (
            Stream(self.seed).to_bytes(),
            random.Random(self.seed).getstate(),
            np.random.RandomState(mixed.generate_state(4)).get_state(),
        )

    def run(self, work: Callable[..., T], *args: Any) -> T:
        """Call `work` as this worker."""
        token = _current.set(self)
        self._swap_random_states()
        try:
            return work(*args)
        finally:
            self._swap_random_states()
            _current.reset(token)

    def _swap_random_states(self) -> None:
        ours, pythons, numpys = self._states
        self._states = DEFAULT_STREAM.to_bytes(), random.getstate(), np.random.get_state()
        DEFAULT_STREAM.restore(ours)
        random.setstate(pythons)
        np.random.set_state(numpys)


_current: ContextVar[WorkerInfo | None] = ContextVar("worker", default=None)


def get_worker_info() -> WorkerInfo | None:
    """Inside a dataset: which worker is reading it. None if the loader has no workers."""
    return _current.get()
