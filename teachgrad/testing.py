"""`torch.testing`: comparing results, with a message that says where they differ."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from teachgrad.core.arrays import Array, dtypes, quietly
from teachgrad.core.arrays.devices import to_host
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import tensor
from teachgrad.core.tensor import Tensor

__all__ = ["assert_close"]

# (rtol, atol): a few roundings' worth. Integers and booleans must be equal.
TOLERANCES = {
    dtypes.float16: (1e-3, 1e-5),
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
}


class _Difference(Exception):
    """What differs, and the keys and indices that lead to it."""


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,  # always passes: every tensor is strided
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    The two may be tensors, NumPy arrays or numbers, or sequences and mappings of those.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if (rtol is None) != (atol is None):
        raise user_error(ValueError, "Both 'rtol' and 'atol' must be either specified or omitted.")
    checked = {"shape": True, "device": check_device, "dtype": check_dtype, "stride": check_stride}
    try:
        for path, *pair in _pairs(actual, expected, ""):
            got, wanted = _as_tensors(*pair, allow_subclasses=allow_subclasses)
            problem = _attribute_mismatch(got, wanted, [name for name in checked if checked[name]])
            loosest = [TOLERANCES.get(each.dtype.to_real(), (0.0, 0.0)) for each in (got, wanted)]
            limits = max(loosest) if rtol is None or atol is None else (rtol, atol)
            if problem := problem or _value_mismatch(got, wanted, *limits, equal_nan):
                raise _Difference(problem, path)
    except _Difference as difference:
        text, path = difference.args
        if path:
            text += f"\n\nThe failure occurred for item {path}"
        raise AssertionError(msg(text) if callable(msg) else msg or text) from None


def _pairs(actual: Any, expected: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """The innermost values, side by side."""
    keys: Any
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if keys := actual.keys() ^ expected.keys():
            raise _Difference(f"The keys of the mappings do not match: only one has {keys}.", path)
        keys = actual.keys()
    elif all(isinstance(x, Sequence) and not isinstance(x, str) for x in (actual, expected)):
        if len(actual) != len(expected):
            counts = f"{len(actual)} != {len(expected)}"
            raise _Difference(f"The length of the sequences mismatch: {counts}.", path)
        keys = range(len(actual))
    else:
        if actual is not None or expected is not None:
            yield path, actual, expected
        return
    for key in keys:
        yield from _pairs(actual[key], expected[key], f"{path}[{key!r}]")


def _as_tensors(actual: Any, expected: Any, *, allow_subclasses: bool) -> list[Tensor]:
    pair = [each.item() if isinstance(each, np.generic) else each for each in (actual, expected)]
    related = isinstance(actual, type(expected)) or isinstance(expected, type(actual))
    if type(actual) is type(expected) or (related and allow_subclasses):
        if isinstance(actual, Tensor):
            return pair
        if isinstance(actual, np.ndarray):
            return [tensor(each) for each in pair]
    kinds = {type(each) for each in pair}
    if kinds == {bool} or kinds <= {int, float, complex}:
        return [tensor(each, dtype=type(each)) for each in pair]
    raise user_error(
        TypeError,
        f"No comparison pair was able to handle inputs of type {type(actual)} and "
        f"{type(expected)}.",
        fix="make both tensors, or both numbers.",
    )


def _attribute_mismatch(got: Tensor, wanted: Tensor, names: Sequence[str]) -> str:
    for name in names:
        ours, theirs = (x.stride() if name == "stride" else getattr(x, name) for x in (got, wanted))
        if ours != theirs:
            return f"The values for attribute '{name}' do not match: {ours} != {theirs}."
    return ""


def _value_mismatch(got: Tensor, wanted: Tensor, rtol: float, atol: float, equal_nan: bool) -> str:
    a, b = to_host(got._array), to_host(wanted._array)
    exact = not (rtol or atol)
    wrong = ~np.asarray(a == b)
    wide = np.complex128 if got.is_complex() or wanted.is_complex() else np.float64
    a, b = a.astype(wide), b.astype(wide)
    if not exact:
        wrong &= ~quietly(np.isclose, a, b, rtol, atol)
    if equal_nan:
        wrong &= ~(np.isnan(a) & np.isnan(b))
    if not wrong.any():
        return ""
    absolute = quietly(lambda: np.where(wrong, abs(a - b), -1))
    relative = quietly(lambda: np.where(wrong, absolute / abs(b), -1))
    verdict = "equal" if exact else "close"
    if wrong.ndim:
        heading = f"Tensor-likes are not {verdict}!\n\n"
        heading += f"Mismatched elements: {wrong.sum()} / {wrong.size} ({wrong.mean():.1%})"
    else:
        heading = f"Scalars are not {verdict}!\n\nExpected {wanted.item()} but got {got.item()}."
    lines = heading, _worst("absolute", absolute, atol), _worst("relative", relative, rtol)
    return "\n".join(lines)


def _worst(kind: str, differences: Array, allowed: float) -> str:
    index = tuple(map(int, np.unravel_index(differences.argmax(), differences.shape)))
    where = f" at index {index}" if index else ""
    return f"Greatest {kind} difference: {differences[index]}{where} (up to {allowed} allowed)"
