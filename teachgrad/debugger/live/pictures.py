"""The numbers that the viewer draws, worked out where the tensor is. Only a window travels."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy

from teachgrad.debugger.live.messages import Picture, Summary, View
from teachgrad.debugger.live.scope import Scope

BINS = 8
MAX_INLINE = 6  # elements that are spelt out in a line
MAX_LISTED = 500
MAX_ITEMS = 20  # of one list or dict
WIDE_FLOATS = ("float32", "float64")


class Viewed:
    def __init__(self, value: Any, torch: Any) -> None:
        if isinstance(value, tuple | list) and len(value) == 1:  # as a hook's `grad_output` is
            value = value[0] if isinstance(value[0], torch.Tensor) else value
        self._array = _as_array(value, torch)
        self._dtype = str(getattr(value, "dtype", self._array.dtype)).rpartition(".")[2]
        self._statistics = _statistics(self._array)

    def picture(self, view: View) -> Picture:
        shape = self._array.shape
        if not self._array.size:
            raise ValueError(f"a tensor of shape {list(shape)} has no elements to view")
        wanted = [*view.position, *[0] * len(shape)]
        index = tuple(at % size for at, size in zip(wanted, shape[:-2], strict=False))
        plane = numpy.atleast_2d(self._array[index])
        top, left = (
            max(0, min(start, size - length))
            for start, size, length in zip(view.corner, plane.shape, view.window, strict=True)
        )
        numbers = plane[top : top + view.window[0], left : left + view.window[1]].tolist()
        block = math.ceil(plane.shape[0] / view.cells[0]), math.ceil(plane.shape[1] / view.cells[1])
        edges, counts = _histogram(plane)
        return Picture(
            shape=shape,
            dtype=self._dtype,
            position=index,
            corner=(top, left),
            numbers=numbers,
            heat=_shrink(plane, block).tolist(),
            block=block,
            of_whole=self._statistics,
            of_slice=_statistics(plane),
            edges=edges,
            counts=counts,
        )


def one_line(value: Any, torch: Any) -> str:
    """For a watch: a small tensor's numbers, or a large one's statistics."""
    if isinstance(value, tuple) and any(isinstance(item, torch.Tensor) for item in value):
        return f"({', '.join(one_line(item, torch) for item in value)})"
    if not isinstance(value, torch.Tensor | numpy.ndarray):
        return " ".join(repr(value)[:1000].split())
    array = _as_array(value, torch)
    if array.size > MAX_INLINE:
        return f"[{'×'.join(map(str, array.shape))}] {_statistics(array)}"
    numbers = " ".join(f"{each:.4g}" for each in array.ravel().tolist())
    return f"[{numbers}]" if array.ndim else numbers


def summaries(scope: Scope, with_numbers: bool) -> dict[str, Summary]:
    """The tensors that have a name at this step, by the code that gives each."""
    found = {}
    for code, tensor in islice(_named_tensors(scope), MAX_LISTED):
        if not with_numbers:
            found[code] = Summary(f"[{'×'.join(map(str, tensor.shape))}]", b"")
            continue
        try:
            array = _as_array(tensor, scope.torch)
        except (TypeError, RuntimeError):  # it has no numbers, as on the meta device
            continue
        digest = hashlib.blake2b(array.tobytes()).digest()
        found[code] = Summary(one_line(array, scope.torch), digest)
    return found


def _named_tensors(scope: Scope) -> Iterator[tuple[str, Any]]:
    torch, kinds = scope.torch, (scope.torch.Tensor, numpy.ndarray)
    names = [name for name in dict.fromkeys([*scope.of_step, *scope.program]) if name[0] != "_"]
    modules = []
    for name in names:
        value = scope[name]
        if isinstance(value, kinds):
            yield name, value
        elif isinstance(value, torch.nn.Module):
            modules.append((name, value))
        elif isinstance(value, dict | list | tuple):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            for key, item in islice(items, MAX_ITEMS):
                if isinstance(item, kinds) and isinstance(key, str | int):
                    yield f"{name}[{key!r}]", item
    seen = set()
    for name, module in modules:
        for path, parameter in module.named_parameters():
            if id(parameter) not in seen:
                seen.add(id(parameter))
                parts = [
                    f"[{part}]" if part.isdecimal() else f".{part}" for part in path.split(".")
                ]
                yield name + "".join(parts), parameter


def _as_array(value: Any, torch: Any) -> numpy.ndarray[Any, Any]:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        if value.is_sparse:
            value = value.to_dense()
        if value.is_floating_point() and not str(value.dtype).endswith(WIDE_FLOATS):
            value = value.float()  # NumPy lacks most narrow types
        value = value.numpy()
    try:
        array = numpy.asarray(value)
    except (ValueError, RuntimeError):
        array = numpy.asarray(None)
    if array.dtype.kind not in "biuf":
        what = "None" if value is None else f"a {type(value).__name__}"
        raise TypeError(f"this is {what}, and the viewer needs one tensor of real numbers")
    return array


def _statistics(array: numpy.ndarray[Any, Any]) -> str:
    finite = _finite(array)
    parts = []
    if finite.size:
        with numpy.errstate(over="ignore", invalid="ignore"):
            numbers = finite.min(), finite.max(), finite.mean(), numpy.linalg.norm(finite)
        labels = "min", "max", "mean", "norm"
        parts = [f"{label} {number:.4g}" for label, number in zip(labels, numbers, strict=True)]
    nans = numpy.count_nonzero(numpy.isnan(array))
    counts = {
        "zero": finite.size - numpy.count_nonzero(finite),
        "NaN": nans,
        "infinite": array.size - finite.size - nans,
    }
    return "  ".join(parts + [f"{count:,} {label}" for label, count in counts.items() if count])


def _finite(array: numpy.ndarray[Any, Any]) -> numpy.ndarray[Any, Any]:
    return numpy.asarray(array[numpy.isfinite(array)], numpy.float64)


def _histogram(plane: numpy.ndarray[Any, Any]) -> tuple[list[float], list[int]]:
    finite = _finite(plane)
    if not finite.size:
        return [], []
    low, high = float(finite.min()), float(finite.max())
    if math.isclose(low, high, rel_tol=1e-12) or not math.isfinite(high - low):
        return [low, high], [finite.size]
    counts, edges = numpy.histogram(finite, BINS, (low, high))
    return edges.tolist(), counts.tolist()


def _shrink(plane: numpy.ndarray[Any, Any], block: tuple[int, int]) -> numpy.ndarray[Any, Any]:
    """The mean of each block. One NaN in a block makes it a NaN, so none is hidden."""
    means = plane.astype(numpy.float64)
    for axis, length in enumerate(block):
        starts = numpy.arange(0, plane.shape[axis], length)
        lengths = numpy.diff(starts, append=plane.shape[axis])  # the last may be shorter
        with numpy.errstate(over="ignore", invalid="ignore"):
            means = numpy.add.reduceat(means, starts, axis) / numpy.expand_dims(lengths, 1 - axis)
    return means
