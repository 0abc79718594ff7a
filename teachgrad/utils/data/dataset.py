"""Collections of examples, and ways to join and divide them."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Generic, TypeVar

from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.creation.generator import Generator
from teachgrad.core.operators.creation.sampling import randperm
from teachgrad.core.tensor import Tensor

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Subclass it, and write `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> T_co:
        raise user_error(
            NotImplementedError,
            f"Subclasses of Dataset should implement __getitem__: {type(self).__name__} does not.",
        )

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """For examples that can only be read in turn: subclass it, and write `__iter__`."""

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Example `i` is row `i` of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if not all(isinstance(each, Tensor) for each in tensors):
            raise user_error(
                TypeError, "TensorDataset takes tensors.", fix="convert with `torch.as_tensor`."
            )
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise user_error(AssertionError, f"Size mismatch between tensors: {lengths} rows.")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[T_co]):
    def __init__(self, dataset: Dataset[T_co], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> T_co:
        if isinstance(index, list):
            return self.dataset[[self.indices[each] for each in index]]
        return self.dataset[self.indices[index]]

    def __getitems__(self, indices: list[int]) -> list[T_co]:
        if type(self).__getitem__ is not Subset.__getitem__:  # a subclass's own must not be skipped
            return [self[index] for index in indices]
        return examples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def examples_at(dataset: Any, indices: Iterable[Any]) -> list[Any]:
    """A dataset that can fetch a whole batch faster says so by having `__getitems__`."""
    fetch_all = getattr(dataset, "__getitems__", None)
    return fetch_all(indices) if fetch_all else [dataset[index] for index in indices]


class ConcatDataset(Dataset[T_co]):
    """Several datasets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets or any(isinstance(each, IterableDataset) for each in self.datasets):
            raise user_error(AssertionError, "ConcatDataset needs datasets that can be indexed.")
        self.cumulative_sizes = list(accumulate(map(len, self.datasets)))

    def __getitem__(self, index: int) -> Any:
        if index < -len(self):
            raise user_error(
                ValueError, f"index {index} exceeds the dataset's length, {len(self)}."
            )
        index = index + len(self) if index < 0 else index
        part = bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[T_co]):
    """Several iterable datasets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[T_co]:
        return chain.from_iterable(self.datasets)

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Deal the examples into parts. `lengths` are counts, or fractions that add up to 1."""
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        lengths = _counts_for(lengths, total)
    if sum(lengths) != total or not all(length >= 0 and length % 1 == 0 for length in lengths):
        raise user_error(
            ValueError,
            f"Sum of input lengths does not equal the length of the input dataset: {list(lengths)} "
            f"cannot divide {total} examples.",
        )
    order = randperm(total, generator=generator).tolist()
    edges = accumulate(map(int, lengths), initial=0)
    return [Subset(dataset, order[start:end]) for start, end in pairwise(edges)]


def _counts_for(fractions: Sequence[float], total: int) -> list[int]:
    """Rounded down. What is left over goes to the first parts, one example each."""
    counts = [math.floor(fraction * total) for fraction in fractions]
    for extra in range(total - sum(counts)):
        counts[extra % len(counts)] += 1
    if 0 in counts:
        warn(f"Length of split at index {counts.index(0)} is 0: that part will be empty.")
    return counts
