"""`torch.fft`: discrete Fourier transforms.

    fft, ifft       complex signals
    rfft, irfft     real signals, whose spectrum is symmetric, so that only half of it is kept
    hfft, ihfft     the other way round: half of a symmetric signal, whose spectrum is real

Each also comes for two dimensions (`fft2`) and for any number (`fftn`). `norm` says which
direction divides by the length: "backward", "forward", or "ortho" for both, by its root.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from teachgrad._compat import lazy
from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.shapes import Dims, as_int, as_ints, wrap_dim
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.complex.fourier import (
    FftC2CBackward0,
    FftC2RBackward0,
    FftR2CBackward0,
    resized,
)
from teachgrad.core.operators.creation.factories import Options, factory
from teachgrad.core.operators.creation.patterns import arange
from teachgrad.core.operators.out import with_out
from teachgrad.core.overrides import public
from teachgrad.core.tensor import Tensor

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2",
    "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2",
    "rfftfreq", "rfftn",
]  # fmt: skip

Sizes = Sequence[int] | None


@autocasting
def _fourier_transform(kind: str, input: Tensor, s: Sizes, dim: Dims, norm: str | None) -> Tensor:
    input = _as_floats(kind, input)
    forward, gives_real = not kind.startswith("i"), kind in ("irfft", "hfft")
    dims, sizes = _dims_and_sizes(input, s, dim, gives_real)
    scale = _scale(norm, math.prod(sizes), forward)
    if gives_real:
        input = input.to(input.dtype.to_complex())
    for each, size in zip(dims, sizes, strict=True):
        input = resized(input, each, size // 2 + 1 if gives_real and each == dims[-1] else size)

    # The kernels for real numbers run one way only. Conjugating turns a transform around.
    if gives_real:
        return FftC2RBackward0.apply(input.conj() if forward else input, dims, scale, sizes[-1])
    if input.is_complex():
        return FftC2CBackward0.apply(input, dims, scale, forward)
    spectrum = FftR2CBackward0.apply(input, dims, scale, kind in ("rfft", "ihfft"))
    return spectrum if forward else spectrum.conj()


def _as_floats(kind: str, input: Tensor) -> Tensor:
    check_tensors(kind, input=input)
    if input.dtype in dtypes.HALVES:
        raise user_error(
            RuntimeError,
            f"Unsupported dtype {input.dtype.legacy_name} for {kind}.",
            fix="convert the tensor first, with `.float()`.",
        )
    if input.is_complex() and kind in ("rfft", "ihfft"):
        raise user_error(
            RuntimeError, f"{kind} expects a real input tensor, but got {input.dtype}."
        )
    return input if input.dtype.is_differentiable else input.to(dtypes.get_default_dtype())


def _dims_and_sizes(input: Tensor, s: Sizes, dim: Dims, gives_real: bool) -> tuple[Shape, Shape]:
    """The dimensions to transform, and the length of the signal along each."""
    given = None if s is None else as_ints([s], "s")
    if dim is None:
        count = input.ndim if given is None else len(given)
        if count > input.ndim:
            raise user_error(RuntimeError, f"Got {count} sizes for {input.ndim} dimensions.")
        dim = tuple(range(input.ndim - count, input.ndim))
    if not input.ndim:
        raise user_error(IndexError, "a Fourier transform needs a tensor with dimensions.")
    dims = tuple([wrap_dim(each, input.ndim) for each in as_ints([dim], "dim")])
    if not dims or len(set(dims)) < len(dims):
        raise user_error(RuntimeError, f"FFT dims must be unique, and at least one: {list(dims)}.")
    if given is not None and len(given) != len(dims):
        raise user_error(RuntimeError, "When given, dim and s must have the same length.")

    sizes = [input.shape[each] for each in dims]
    if gives_real:
        sizes[-1] = 2 * (sizes[-1] - 1)  # unless told otherwise, the signal's length was even
    for at, size in enumerate(given or ()):
        sizes[at] = sizes[at] if size == -1 else size
    if min(sizes) < 1:
        raise user_error(RuntimeError, f"Invalid number of data points ({min(sizes)}) specified.")
    return dims, tuple(sizes)


def _scale(norm: str | None, length: int, forward: bool) -> float:
    if norm == "ortho":
        return 1 / math.sqrt(length)
    if norm not in (None, "backward", "forward"):
        raise user_error(
            RuntimeError,
            f"Invalid normalization mode: {norm!r}.",
            fix='write "backward", "forward" or "ortho".',
        )
    return 1 / length if forward == (norm == "forward") else 1.0


def _family(kind: str) -> list[Callable[..., Tensor]]:
    """The transform in one dimension, in two, and in any number."""

    def one(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
        """Along `dim`, where the signal is cut or padded with zeros to the length `n`."""
        if n is not None and as_int(n, "n") < 1:
            raise user_error(RuntimeError, f"Invalid number of data points ({n}) specified.")
        return _fourier_transform(kind, input, None if n is None else [n], as_int(dim, "dim"), norm)

    def two(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Any:
        """Along two dimensions, where the signal is cut or padded with zeros to the sizes `s`."""
        return _fourier_transform(kind, input, s, dim, norm)

    def many(input: Tensor, s: Sizes = None, dim: Dims = None, norm: str | None = None) -> Tensor:
        """Along `dim`; by default all dimensions, or as many of the last as `s` has sizes."""
        return _fourier_transform(kind, input, s, dim, norm)

    return [
        with_out(function, kind + ending, __name__)
        for function, ending in ((one, ""), (two, "2"), (many, "n"))
    ]


fft, fft2, fftn = _family("fft")
ifft, ifft2, ifftn = _family("ifft")
rfft, rfft2, rfftn = _family("rfft")
irfft, irfft2, irfftn = _family("irfft")
hfft, hfft2, hfftn = _family("hfft")
ihfft, ihfft2, ihfftn = _family("ihfft")


def fftshift(input: Tensor, dim: Dims = None) -> Tensor:
    """Put the frequencies in rising order, with zero in the middle."""
    return _shifted(input, dim, 1)


def ifftshift(input: Tensor, dim: Dims = None) -> Tensor:
    return _shifted(input, dim, -1)


def _shifted(input: Tensor, dim: Dims, sign: int) -> Tensor:
    check_tensors("fftshift", input=input)
    dims = tuple(range(input.ndim)) if dim is None else as_ints([dim], "dim")
    return input.roll([sign * (input.size(each) // 2) for each in dims], dims)


@factory
def fftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """The frequency of each element that `fft` gives, for `n` samples that are `d` apart."""
    cycles = _counted(n, options)
    cycles[(n + 1) // 2 :] -= n
    return cycles * (1 / (n * d) if n else 1)


@factory
def rfftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    return _counted(as_int(n, "n") // 2 + 1, options) * (1 / (n * d) if n else math.inf)


def _counted(count: int, options: Options) -> Tensor:
    dtype = options["dtype"] = dtypes.as_dtype(options.get("dtype") or dtypes.get_default_dtype())
    if not dtype.is_floating_point:
        raise user_error(RuntimeError, f"frequencies need a floating point dtype, not {dtype}.")
    return arange(as_int(count, "n"), **options)


for _name in "fftshift", "ifftshift":
    globals()[_name] = public(globals()[_name], _name, __name__)

lazy.explain_missing_names(__name__)
