"""Two ways to evaluate what is shown, neither of which shares code with the debugger.

`value_of` computes a formula with NumPy. `read` turns a worked line back into Python.
"""

import math
import operator
import re
from functools import reduce

import numpy as np

import teachgrad
from teachgrad.debugger.chain_rule.terms import Constant, Defined, Operand

F = teachgrad.nn.functional


class InWords(Exception):
    """The formula is a sentence."""


class NotRecorded(Exception):
    """The formula names something whose numbers the trace lacks."""


def array_of(tensor):
    if tensor is None or tensor.elements is None:
        raise NotRecorded
    kind = float if "float" in tensor.dtype else bool if tensor.dtype == "bool" else int
    return np.array([kind(each) for each in tensor.elements], kind).reshape(tensor.shape)


def value_of(term):
    if isinstance(term, Constant):
        return term.value
    if isinstance(term, Operand):
        return array_of(term.value)
    if isinstance(term, Defined):
        return value_of(term.term)
    if term.function == "words":
        raise InWords
    args = [value_of(arg) for arg in term.args]
    return FUNCTIONS[term.function](*args)


def axes(x, dims):
    return None if dims is None or dims == () or np.ndim(x) == 0 else dims


def added_at(shape, index, values):
    zeros = np.zeros(shape)
    np.add.at(zeros, index, values)
    return zeros


def zeroed_at(grad, index):
    grad = grad.copy()
    grad[index] = 0
    return grad


def along(index, dim):
    """The positions that `gather` reads."""
    positions = list(np.indices(np.atleast_1d(index).shape))
    positions[dim] = np.atleast_1d(index)
    return tuple(positions)


def slices(dim, index, ndim):
    return (*[slice(None)] * (dim % max(ndim, 1)), np.atleast_1d(index))


def scattered(grad, dim, index, shape):
    if index.ndim < len(shape):
        grad, index = np.expand_dims(grad, dim), np.expand_dims(index, dim)
    return added_at(shape or (1,), along(index, dim), grad).reshape(shape)


def fitted(x, shape):
    x = x.reshape((1,) * (len(shape) - x.ndim) + x.shape)
    x = x.sum(tuple(range(x.ndim - len(shape))))
    return x.sum(tuple(d for d, size in enumerate(shape) if size == 1), keepdims=True)


def under_mask(grad, mask, shape):
    whole = np.broadcast_shapes(mask.shape, shape)
    return added_at(whole, np.broadcast_to(mask, whole), grad)


def on_diagonal(grad, offset, dim1, dim2, shape):
    positions = np.arange(math.prod(shape)).reshape(shape).diagonal(offset, dim1, dim2)
    return added_at(math.prod(shape), positions, grad).reshape(shape)


def repeats_summed(grad, repeats, shape):
    positions = np.tile(np.arange(math.prod(shape)).reshape(shape), repeats)
    return added_at(math.prod(shape), positions, grad).reshape(shape)


def cropped(grad, pad):
    for dim, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True), 1):
        widths = [(0, 0)] * grad.ndim
        widths[-dim] = max(0, -before), max(0, -after)
        grad = np.pad(grad, widths)
        grad = grad.take(range(max(0, before), grad.shape[-dim] - max(0, after)), -dim)
    return grad


def others_product(x, dim):
    products = np.empty_like(x)
    for index in np.ndindex(x.shape):
        without = x.copy()
        without[index] = 1
        whole = without.prod(axes(x, dim), keepdims=True)
        products[index] = np.broadcast_to(whole, x.shape)[index]
    return products


def windows(indices, dims):
    rows = math.prod(indices.shape[:-dims])
    return along(indices.reshape(rows, -1), 1)


def to_winners(grad, indices, dims, shape):
    flat = math.prod(shape[:-dims]), math.prod(shape[-dims:])
    return added_at(flat, windows(indices, dims), grad.reshape(flat[0], -1)).reshape(shape)


def from_winners(grad, indices, dims):
    flat = grad.reshape(math.prod(grad.shape[:-dims]), -1)
    return flat[windows(indices, dims)].reshape(indices.shape)


def rows_added(grad, rows, shape, padding, by_frequency):
    grad = grad * (rows != padding)[..., None]
    if by_frequency:
        grad = grad / np.bincount(rows.ravel())[rows][..., None]
    return added_at(shape, rows, grad)


def onehot(labels, ignored, shape):
    classes = np.indices(shape)[min(1, len(shape) - 1)]
    return 1.0 * ((labels == classes) & (labels != ignored))


def taps(image, kernel, out, stride, padding, dilation):
    """Each place in a kernel and in the result, with the place in the image that the two meet."""
    for tap in np.ndindex(kernel[2:]):
        for place in np.ndindex(out[2:]):
            pixel = np.multiply(place, stride) + np.multiply(tap, dilation) - padding
            if all(0 <= at < size for at, size in zip(pixel, image[2:], strict=True)):
                yield (..., *pixel), (..., *tap), (..., *place)


def convolution(wanted):
    """One of image, kernel and result, from the other two."""

    def compute(first, second, stride, padding, dilation, groups, shape):
        arrays = [first, second]
        arrays.insert(wanted, np.zeros(shape))
        shapes = [each.shape for each in arrays]
        letters = ["ngi", "goi", "ngo"]
        others = [at for at in range(3) if at != wanted]
        recipe = f"{letters[others[0]]},{letters[others[1]]}->{letters[wanted]}"
        for places in taps(*shapes, stride, padding, dilation):
            image, kernel, out = (each[at] for each, at in zip(arrays, places, strict=True))
            grouped = [
                image.reshape(len(image), groups, image.shape[1] // groups),
                kernel.reshape(groups, len(kernel) // groups, kernel.shape[1]),
                out.reshape(len(out), groups, out.shape[1] // groups),
            ]
            part = np.einsum(recipe, *[grouped[at] for at in others])
            arrays[wanted][places[wanted]] += part.reshape(shape[:2])
        return arrays[wanted]

    return compute


def softmax(x):
    powers = np.nan_to_num(np.exp(x - x.max(-1, keepdims=True)))
    return np.nan_to_num(powers / powers.sum(-1, keepdims=True))


def engine_function(function):
    return lambda x, *args: function(teachgrad.tensor(x), *args).numpy()


def _arithmetic(function):
    return lambda *args: reduce(function, [np.asarray(each, float) for each in args])


POINTWISE = {
    "+": _arithmetic(np.add),
    "-": _arithmetic(np.subtract),
    "*": _arithmetic(np.multiply),
    "/": _arithmetic(np.divide),
    "**": _arithmetic(np.power),
    "neg": operator.neg,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "not": np.logical_not,
    "and": np.logical_and,
    "or": np.logical_or,
    "if": lambda then, test, otherwise: np.where(test, then, otherwise),
    "max": np.maximum,
    "min": np.minimum,
    "pi": lambda: np.pi,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "normal_cdf": np.vectorize(lambda x: math.erfc(-x / 2**0.5) / 2, otypes=[float]),
    "normal_pdf": lambda x: np.exp(-x * x / 2) / (2 * np.pi) ** 0.5,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "trunc": np.trunc,
    "isnan": np.isnan,
    "isfinite": np.isfinite,
    "exp": np.exp,
    "log": np.log,
    "lgamma": np.vectorize(math.lgamma, otypes=[float]),
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
}
FUNCTIONS = POINTWISE | {
    "@": np.matmul,
    "T": lambda x: np.swapaxes(x, -1, -2) if x.ndim > 1 else x,
    "outer": np.outer,
    "inv": np.linalg.inv,
    "eye": lambda shape: np.eye(*shape),
    "cross": lambda a, b, dim: np.cross(a, b, axis=dim),
    "sum": lambda x, dims: np.sum(x, axes(x, dims), keepdims=True),
    "mean": lambda x, dims: np.mean(x, axes(x, dims), keepdims=True),
    "summed": lambda x, dims, shape: np.sum(x, dims).reshape(shape),
    "copied": lambda x, dims, shape: np.broadcast_to(x, shape),
    "fitted": fitted,
    "sums_from_end": lambda x, dim: np.flip(np.flip(np.atleast_1d(x), dim).cumsum(dim), dim),
    "others_product": others_product,
    "list": lambda *items: items,
    "reshape": np.reshape,
    "transpose": lambda x, one, other: np.swapaxes(x, one, other) if x.ndim else x,
    "permute": np.transpose,
    "flip": lambda x, dims: np.flip(x, dims) if x.ndim else x,
    "roll": lambda x, shifts, dims: np.roll(x, shifts, dims or None),
    "rot90": np.rot90,
    "tril": np.tril,
    "triu": np.triu,
    "diagonal": np.diagonal,
    "on_diagonal": on_diagonal,
    "cropped": cropped,
    "repeats_summed": repeats_summed,
    "pixel_shuffle": engine_function(F.pixel_shuffle),
    "pixel_unshuffle": engine_function(F.pixel_unshuffle),
    "digamma": engine_function(lambda x: x.digamma()),
    "polygamma": lambda n, x: teachgrad.tensor(x).polygamma(n).numpy(),
    "trigamma": engine_function(lambda x: x.polygamma(1)),
    "cat": np.concatenate,
    "stack": np.stack,
    "zeros": np.zeros,
    "part": operator.getitem,
    "indexed": operator.getitem,
    "placed": lambda grad, index, shape: added_at(shape, index, grad),
    "added_at": lambda grad, index, shape: added_at(shape, index, grad),
    "zeroed_at": zeroed_at,
    "selected": lambda x, dim, index: np.atleast_1d(x).take(np.atleast_1d(index), dim),
    "added_to_slices": lambda grad, dim, index, shape: added_at(
        shape or (1,), slices(dim, index, len(shape)), grad
    ),
    "zeroed_slices": lambda x, dim, index: zeroed_at(np.atleast_1d(x), slices(dim, index, x.ndim)),
    "gathered": lambda grad, dim, index: np.atleast_1d(grad)[along(index, dim)],
    "scattered": scattered,
    "zeroed_along": lambda grad, dim, index: zeroed_at(np.atleast_1d(grad), along(index, dim)),
    "added_flat": lambda grad, index, shape: added_at(math.prod(shape), index, grad).reshape(shape),
    "under_mask": under_mask,
    "to_winners": to_winners,
    "from_winners": from_winners,
    "rows_added": rows_added,
    "onehot": onehot,
    "softmax": softmax,
    "masked": lambda x: np.where(np.tri(*x.shape[-2:], dtype=bool), x, -np.inf),
    "conv_transpose": lambda grad, weight, *rest: convolution(0)(weight, grad, *rest),
    "correlate": convolution(1),
    "conv": convolution(2),
}

_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SIGNS = {"·": "*", "−": "-", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "π": "pi()", "ᵀ": ".T"}
_SIGNS |= {"σ": "sigmoid", "Φ": "normal_cdf", "φ": "normal_pdf"}


def read(text):
    """The value of one side of a worked equation in single numbers."""
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: "**" + power[0].translate(_SUPERSCRIPTS), text)
    text = re.sub(r"\|([^|]*)\|", r"abs(\1)", text)
    for sign, python in _SIGNS.items():
        text = text.replace(sign, python)
    text = re.sub(r"(?<![\w.])(\d[\d.]*(e[-+]\d+)?|inf|nan)", r"number('\1')", text)
    text = re.sub(r"\) \+ \(", ") * 1.0 + (", text)  # NumPy adds two truth values with `or`
    return float(eval(text, POINTWISE | {"number": np.float64}))
