"""Describing a value on the spot. No code of the user's runs, and no view is given a new node."""

from __future__ import annotations

import math
from typing import Any

import numpy

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.batched import BatchedArray, sizes_of
from teachgrad.core.arrays.devices import on_device_of, to_host
from teachgrad.core.arrays.layout import owner_of
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.identities import Identities
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.capture.summaries import Describer, numbers_from
from teachgrad.debugger.trace.values import Stats, TensorValue, to_number

MAX_RECENT = 64


class Summaries(Describer[Tensor]):
    def __init__(self, ids: Identities, settings: Settings) -> None:
        super().__init__(Tensor, settings)
        self._id_of = ids.of
        self._type_names: dict[Any, str] = {}  # asking NumPy each time is slow
        # One array is often described several times in a row: as a result, as an argument, and
        # through views. Whatever may have changed it takes it out of here.
        self._recent_stats: dict[int, Stats] = {}  # by storage

    def forget_statistics(self) -> None:
        self._recent_stats.clear()

    def outline(self, tensor: Tensor) -> TensorValue:
        """All but the numbers."""
        array, node, id_of = tensor._array, tensor._grad_fn, self._id_of
        if (type_name := self._type_names.get(array.dtype)) is None:
            type_name = self._type_names[array.dtype] = array.dtype.name
        return TensorValue(
            id_of(tensor),
            id_of(array if array.base is None else owner_of(array)),
            array.shape,
            type_name,
            "cpu" if type(array) is numpy.ndarray else str(tensor.device),
            tensor._version_counter.count,
            tensor._requires_grad or (tensor._view is not None and tensor.requires_grad),
            0 if node is None else id_of(node),
            tensor._output_nr,
        )

    def tensor(self, tensor: Tensor) -> TensorValue:
        value, array = self.outline(tensor), tensor._array
        if type(array) is BatchedArray:  # no example's elements are more its own than another's
            value.batch = sizes_of(array.levels)
            if self._detail != "shapes" and array.size:
                value.stats = on_device_of(array.data, _stats_of)
        elif array.size <= self._max_elements:
            on_host = array if value.device == "cpu" else to_host(array)
            value.elements = numbers_from(on_host.ravel().tolist())
        elif self._detail != "shapes" and array.size:
            value.stats = self._stats(array, value.storage)
        return value

    def _stats(self, array: Array, storage: int) -> Stats:
        is_dense = array.flags.c_contiguous or array.flags.f_contiguous
        owner = owner_of(array)
        if not (is_dense and (array.size, array.dtype) == (owner.size, owner.dtype)):
            return on_device_of(array, _stats_of)
        if (stats := self._recent_stats.get(storage)) is None:
            if len(self._recent_stats) >= MAX_RECENT:
                self._recent_stats.clear()
            stats = self._recent_stats[storage] = on_device_of(array, _stats_of)
        return stats


def _stats_of(array: Array) -> Stats:
    """Computed where the array is, so that only a few numbers are copied from a device."""
    np = xp(array)
    flat = array.ravel("K")
    if flat.dtype.kind != "f" or flat.itemsize < 4:
        flat = flat.astype("float64")
    if np is numpy:  # finding the position is several times quicker than `min` on a short array
        low, high, squares = (
            flat.item(flat.argmin()),
            flat.item(flat.argmax()),
            float(flat.dot(flat)),
        )
    else:
        low, high, squares = np.stack([flat.min(), flat.max(), flat.dot(flat)]).tolist()
    if math.isfinite(squares):
        return Stats(low, high, math.sqrt(squares))
    wide, is_finite = flat.astype("float64"), np.isfinite(flat)
    finite = np.where(is_finite, wide, 0)
    ends = np.where(is_finite, wide, math.inf).min(), np.where(is_finite, wide, -math.inf).max()
    found = [*ends, finite.dot(finite), np.isnan(flat).sum(), np.isinf(flat).sum()]
    low, high, squares, nans, infinities = np.stack(found).tolist()
    if low > high:
        return Stats("nan", "nan", "nan", int(nans), int(infinities))
    return Stats(low, high, to_number(math.sqrt(squares)), int(nans), int(infinities))
