"""An array's elements as aligned text, character for character as PyTorch prints them."""

from dataclasses import dataclass

import numpy as np

from teachgrad.core.arrays.backend import Array, xp
from teachgrad.core.arrays.devices import on_device_of, to_host


@dataclass
class PrintOptions:
    precision: int = 4
    threshold: float = 1000  # with more elements than this, only the edges are shown
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None  # None: decided by the values


class Style:
    """One notation and one width for all of `values`, so that columns line up."""

    def __init__(self, values: Array, options: PrintOptions) -> None:
        if values.dtype.kind != "f":
            self._spec, self._point = "", ""
            self.width = max([len(str(value)) for value in values.tolist()], default=1)
            return
        values = values[np.isfinite(values) & (values != 0)].astype(np.float64)
        whole = bool((values == np.ceil(values)).all())
        scientific = _spans_too_much(values) if options.sci_mode is None else options.sci_mode
        if scientific and values.size:
            self._spec, self._point = f".{options.precision}e", ""
        else:
            self._spec, self._point = (".0f", ".") if whole else (f".{options.precision}f", "")
        self.width = max([len(self._digits(value)) for value in values.tolist()], default=1)

    def _digits(self, value: float) -> str:
        digits = format(value, self._spec)
        return digits + self._point if digits[-1].isdigit() else digits

    def __call__(self, value: float) -> str:
        return self._digits(value).rjust(self.width)


class ComplexStyle:
    """The real parts have one style, and the imaginary parts another."""

    def __init__(self, values: Array, options: PrintOptions) -> None:
        self._real, self._imag = Style(values.real, options), Style(values.imag, options)
        self.width = self._real.width + self._imag.width + 1

    def __call__(self, value: complex) -> str:
        imag = self._imag(value.imag).lstrip()
        return f"{self._real(value.real)}{'' if imag[0] == '-' else '+'}{imag}j"


def _spans_too_much(values: Array) -> bool:
    if not values.size:
        return False
    least, most = float(abs(values).min()), float(abs(values).max())
    return most / least > 1000 or most > 1e8 or least < 1e-4


def _edges(array: Array, shortened: list[bool], edge: int) -> Array:
    for dim, size in enumerate(array.shape):
        if shortened[dim]:
            kept = xp(array).asarray([*range(edge), *range(size - edge, size)], np.int64)
            array = array.take(kept, dim)
    return array


def elements_text(array: Array, indent: int, options: PrintOptions) -> str:
    """The nested brackets, for a first line on which `indent` characters come before them."""
    if not array.size:
        return "[]"
    edge = options.edgeitems
    shortened = [array.size > options.threshold and size > 2 * edge for size in array.shape]
    shown = to_host(on_device_of(array, _edges, shortened, edge))
    if shown.dtype.kind == "V":  # bfloat16
        shown = shown.astype(np.float32)
    style = (ComplexStyle if shown.dtype.kind == "c" else Style)(shown.ravel(), options)

    def block(values: Array, dim: int) -> str:
        margin = indent + dim
        if values.ndim == 1:
            items = [style(value) for value in values.tolist()]
            if shortened[dim]:
                items.insert(edge, " ..." if edge else "...")
            per_line = max(1, (options.linewidth - margin) // (style.width + 2))
            parts = [", ".join(items[at : at + per_line]) for at in range(0, len(items), per_line)]
        else:
            parts = [block(inner, dim + 1) for inner in values]
            if shortened[dim]:
                parts.insert(edge, "...")
        separator = "," + "\n" * max(values.ndim - 1, 1) + " " * (margin + 1)
        return f"[{separator.join(parts)}]"

    return block(shown, 0) if shown.ndim else style(shown.item())
