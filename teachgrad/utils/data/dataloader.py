"""`DataLoader`: a sampler picks the indices, the dataset gives the examples, `collate_fn` joins."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, cycle, islice
from typing import Any, Generic, Self, TypeVar

from teachgrad import cuda
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.creation.generator import Generator
from teachgrad.utils.data.collate import default_collate as default_collate
from teachgrad.utils.data.collate import default_convert as default_convert
from teachgrad.utils.data.dataset import IterableDataset, examples_at
from teachgrad.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    count_batches,
    draw_seed,
    in_batches,
)
from teachgrad.utils.data.worker import WorkerInfo

T_co = TypeVar("T_co", covariant=True)

_SETTLED = {"dataset", "batch_size", "drop_last", "sampler", "batch_sampler", "persistent_workers"}


def _refuse_if(wrong: object, message: str) -> None:
    if wrong:
        raise user_error(ValueError, f"DataLoader: {message}.")


class DataLoader(Generic[T_co]):
    """Iterate over it for one epoch of batches. `batch_size=None` gives single examples.

    `timeout`, `multiprocessing_context`, `pin_memory`, `pin_memory_device` and `in_order` tune how
    PyTorch's processes hand batches over. Here there is one process, and batches come in order.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _refuse_if(num_workers < 0 or timeout < 0, "num_workers and timeout should be non-negative")
        _refuse_if(
            not num_workers and (prefetch_factor is not None or persistent_workers),
            "prefetch_factor and persistent_workers need num_workers > 0",
        )
        _refuse_if(sampler is not None and shuffle, "sampler is mutually exclusive with shuffle")
        if isinstance(dataset, IterableDataset):
            _refuse_if(
                shuffle or sampler is not None or batch_sampler is not None,
                "an IterableDataset has its own order, so it takes no shuffle and no sampler",
            )
        if batch_sampler is not None:
            _refuse_if(
                batch_size != 1 or shuffle or sampler is not None or drop_last,
                "batch_sampler is mutually exclusive with batch_size, shuffle, sampler, drop_last",
            )
            batch_size = None
        _refuse_if(batch_size is None and drop_last, "batch_size=None leaves nothing to drop_last")

        if shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = SequentialSampler(dataset)
        if batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.collate_fn = collate_fn or (
            default_convert if batch_sampler is None else default_collate
        )
        self.num_workers, self.worker_init_fn = num_workers, worker_init_fn
        self.persistent_workers, self.prefetch_factor = persistent_workers, prefetch_factor
        self.timeout, self.multiprocessing_context = timeout, multiprocessing_context
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device
        self.in_order = in_order
        self._workers: list[WorkerInfo] = []

    def __setattr__(self, name: str, value: Any) -> None:
        _refuse_if(
            name in _SETTLED and "_workers" in vars(self),
            f"{name} should not be set after the loader is initialized; make a new loader",
        )
        super().__setattr__(name, value)

    @property
    def _requests(self) -> Any:
        """One item for each batch: a list of indices or, without batching, a single one."""
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            dataset: Any = self.dataset
            return count_batches(len(dataset), self.batch_size or 1, self.drop_last)
        return len(self._requests)

    def __iter__(self) -> Epoch:
        if self.pin_memory and not cuda.is_available():
            warn("'pin_memory' is set, but there is no accelerator, so it has no effect.")
        is_stream = isinstance(self.dataset, IterableDataset)
        requests = iter(() if is_stream else self._requests)
        if not (self.persistent_workers and self._workers):
            self._start_workers(draw_seed(self.generator))  # drawn even if there are none to seed
        if is_stream:
            batches = self._streams_in_turn() if self._workers else self._stream(self.dataset)
            return Epoch(self, batches)
        if not self._workers:
            return Epoch(self, (self._fetch(self.dataset, request) for request in requests))
        # Workers are given their first requests at once, so a shuffle draws its seed now.
        ahead = list(islice(requests, self.num_workers * (self.prefetch_factor or 2)))
        turns = zip(cycle(self._workers), chain(ahead, requests))
        return Epoch(
            self, (each.run(self._fetch, each.dataset, request) for each, request in turns)
        )

    def _start_workers(self, seed: int) -> None:
        count = self.num_workers
        self._workers = [WorkerInfo(id, count, seed, self.dataset) for id in range(count)]
        if self.worker_init_fn is not None:
            for worker in self._workers:
                worker.run(self.worker_init_fn, worker.id)

    def _fetch(self, dataset: Any, request: Any) -> Any:
        batched = self.batch_sampler is not None
        return self.collate_fn(examples_at(dataset, request) if batched else dataset[request])

    def _stream(self, dataset: Iterable[Any]) -> Iterator[Any]:
        if self.batch_size is not None:
            dataset = in_batches(dataset, self.batch_size, self.drop_last)
        yield from map(self.collate_fn, dataset)

    def _streams_in_turn(self) -> Iterator[Any]:
        """Each worker reads the whole dataset, unless that divides itself by `get_worker_info`."""
        waiting = deque((worker, self._stream(worker.dataset)) for worker in self._workers)
        while waiting:
            worker, stream = waiting.popleft()
            batch = worker.run(next, stream, StopIteration)
            if batch is not StopIteration:
                waiting.append((worker, stream))
                yield batch


class Epoch:
    """One pass over a loader: an iterator that also knows its length, for progress bars."""

    def __init__(self, loader: DataLoader[Any], batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)
