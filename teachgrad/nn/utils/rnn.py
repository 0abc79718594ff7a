"""Batches of sequences that differ in length: padded, or packed.

    sequences     padded (time, batch)     packed
    a b c         a d                      data          a d b c
    d             b 0                      batch_sizes   2 1 1
                  c 0

A recurrent layer takes either. Given a packed batch, it never reads the padding.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Self

from teachgrad.core.arrays import dtypes
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import as_tensor, tensor
from teachgrad.core.operators.layers.packing import PackPaddedSequenceBackward0
from teachgrad.core.tensor import Tensor

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _Packed(NamedTuple):
    data: Tensor
    batch_sizes: Tensor  # how many sequences are still running at each step
    sorted_indices: Tensor | None  # the batch's order from longest to shortest, unless given so
    unsorted_indices: Tensor | None


class PackedSequence(_Packed):
    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        data = self.data.to(*args, **kwargs)
        if data is self.data:
            return self
        orders = [None if order is None else order.to(data.device) for order in self[2:]]
        return type(self)(data, self.batch_sizes, *orders)

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self) -> Self:
        return self.to("cuda")

    def half(self) -> Self:
        return self.to(dtypes.float16)

    def float(self) -> Self:
        return self.to(dtypes.float32)

    def double(self) -> Self:
        return self.to(dtypes.float64)

    def long(self) -> Self:
        return self.to(dtypes.int64)

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    if permutation is None:
        return None
    return permutation.argsort()


def _checked_lengths(input: Tensor, lengths: Tensor | Sequence[int], batch_dim: int) -> list[int]:
    lengths = as_tensor(lengths, dtypes.int64, None if isinstance(lengths, Tensor) else "cpu")
    if lengths.ndim != 1 or lengths.device.type != "cpu":
        raise user_error(
            RuntimeError,
            f"'lengths' argument should be a 1D CPU int64 tensor, but got {lengths.ndim}D on "
            f"{lengths.device}.",
        )
    if not input.numel():
        raise user_error(RuntimeError, "Cannot pack empty tensors.")
    batch, time = input.size(batch_dim), input.size(1 - batch_dim)
    if len(lengths) != batch:
        raise user_error(
            RuntimeError,
            f"Expected `len(lengths)` to be equal to batch_size, but got {len(lengths)} "
            f"(batch_size={batch}).",
            fix="pass `batch_first=True` if the batch is the first dimension.",
        )
    each: list[int] = lengths.tolist()
    if min(each) < 1 or max(each) > time:
        raise user_error(
            RuntimeError,
            f"Length of all samples has to be greater than 0, and at most the input's {time} "
            f"steps, but they range from {min(each)} to {max(each)}.",
        )
    return each


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    batch_dim, order = 0 if batch_first else 1, None
    given = _checked_lengths(input, lengths, batch_dim)
    descending = sorted(given, reverse=True)
    if not enforce_sorted:
        order = tensor(sorted(range(len(given)), key=lambda i: -given[i]), device=input.device)
        input = input.index_select(batch_dim, order)
    elif given != descending:
        raise user_error(
            RuntimeError,
            "`lengths` array must be sorted in decreasing order when `enforce_sorted` is True.",
            fix="pass `enforce_sorted=False`.",
        )
    data, batch_sizes = PackPaddedSequenceBackward0.apply_all(input, descending, batch_first)
    return PackedSequence(data, batch_sizes, order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch and its lengths, in the order that it had before packing."""
    data, sizes = sequence.data, sequence.batch_sizes.tolist()
    if total_length is not None and total_length < len(sizes):
        raise user_error(
            ValueError,
            f"Expected total_length to be at least the length of the longest sequence, "
            f"{len(sizes)}, but got {total_length}.",
        )
    padded = data.new_full((total_length or len(sizes), sizes[0], *data.shape[1:]), padding_value)
    time = start = 0
    for size, run in groupby(sizes):  # the steps in which no sequence ends are copied together
        steps = len(list(run))
        block = data.narrow(0, start, steps * size).view(steps, size, *data.shape[1:])
        padded.narrow(0, time, steps).narrow(1, 0, size).copy_(block)
        time, start = time + steps, start + steps * size
    padded = padded.transpose(0, 1) if batch_first else padded
    lengths = tensor([sum(size > at for size in sizes) for at in range(sizes[0])], device="cpu")
    if (order := sequence.unsorted_indices) is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences, each padded to the length of the longest."""
    each = list(sequences) if isinstance(sequences, Iterable) else []
    if not each:
        raise user_error(RuntimeError, "received an empty list of sequences, or no list at all.")
    if not all(isinstance(sequence, Tensor) for sequence in each):
        raise user_error(TypeError, "pad_sequence expected Tensor as each of its sequences.")
    if padding_side not in ("left", "right"):
        raise user_error(
            RuntimeError, f"Expected padding_side to be left or right, not {padding_side!r}."
        )
    longest = max(sequence.size(0) for sequence in each)
    shape = (len(each), longest) if batch_first else (longest, len(each))
    padded = each[0].new_full((*shape, *each[0].shape[1:]), padding_value)
    for sample, sequence in enumerate(each):
        start = longest - len(sequence) if padding_side == "left" else 0
        steps = padded.select(0 if batch_first else 1, sample)
        steps.narrow(0, start, len(sequence)).copy_(sequence)
    return padded


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    samples = padded_sequences if batch_first else padded_sequences.transpose(0, 1)
    return [
        sample[tensor([time < int(length) for time in range(len(sample))], device=sample.device)]
        for sample, length in zip(samples, lengths, strict=True)
    ]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    lengths = [sequence.size(0) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    return unpad_sequence(*pad_packed_sequence(packed_sequences, batch_first=True), True)
