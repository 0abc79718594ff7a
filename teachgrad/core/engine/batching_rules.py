"""How the common operations work on a whole batch at once, under `vmap`.

A rule restates the call for arrays that have the batch in front. It returns `NotImplemented` for a
case that it does not cover, and dispatch.py then loops over the examples.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from teachgrad.core.arrays import Array, devices, xp
from teachgrad.core.arrays.batched import (
    BatchedArray,
    Levels,
    aligned,
    check_can_hold,
    data_of,
    example_of,
    sizes_of,
)
from teachgrad.core.arrays.layout import restride, strides_of
from teachgrad.core.arrays.reducing import total

if TYPE_CHECKING:
    from teachgrad.core.engine.op import Op


class BatchedCall:
    """One call of an operation's kernel, some of whose arrays are batched."""

    def __init__(self, op: type[Op], arrays: list[Any], levels: Levels) -> None:
        self.op, self.arrays, self.levels = op, arrays, levels
        self.sizes = sizes_of(levels)
        self.size = math.prod(self.sizes)  # nested batches count as one

    def __getitem__(self, name: str) -> Any:
        return self.arrays[self.op._recipe.arguments.index(name)]

    def is_batched(self, name: str) -> bool:
        return type(self[name]) is BatchedArray

    def stacked(self, array: Array) -> Array:
        """All examples along one leading dimension. An array that they share is repeated."""
        data = aligned(array, self.levels)
        if data.shape[: len(self.sizes)] != self.sizes:
            data = xp(data).broadcast_to(data, (*self.sizes, *array.shape))
        return data.reshape(self.size, *array.shape)

    def run(self, each: Callable[[Array], Array] = lambda array: array, **changed: Any) -> Any:
        """The kernel, with the `changed` arguments, and with `each` applied to the other arrays."""
        arrays = [each(value) if is_array(value) else value for value in self.arrays]
        for name, value in changed.items():
            arrays[self.op._recipe.arguments.index(name)] = value
        return devices.compute(self.op, arrays)

    def result(self, made: Any, shape: Callable[[Array], Any] = lambda a: a.shape[1:]) -> Any:
        """From stacked examples back to batched arrays. `shape` gives that of one example."""
        if isinstance(made, tuple | list):
            return tuple([None if each is None else self.result(each, shape) for each in made])
        return BatchedArray(made.reshape(*self.sizes, *shape(made)), self.levels)


Rule: TypeAlias = Callable[[BatchedCall], Any]
RULES: dict[str, Rule] = {}  # by the name of an operation's class, or of a class above it


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def rule_for(op: type[Op]) -> Rule | None:
    if op.is_view:
        return view
    return next((RULES[kind.__name__] for kind in op.__mro__ if kind.__name__ in RULES), None)


def is_array(value: Any) -> bool:
    return hasattr(value, "strides")


def view(call: BatchedCall) -> Any:
    """Take the view of the first example. The others lie the batch's strides further on."""
    in_bytes = call.arrays[0].data.strides[: len(call.levels)]

    def repeated(first: Array) -> BatchedArray:
        steps = [step // first.itemsize for step in in_bytes]
        data = restride(first, (*call.sizes, *first.shape), (*steps, *strides_of(first)))
        return BatchedArray(data, call.levels)

    made = call.run(example_of)
    return [repeated(each) for each in made] if isinstance(made, tuple | list) else repeated(made)


@rule("Pointwise MaskedFillBackward0 MaskedFillBackward1 CloneBackward0 ToCopyBackward0")
def pointwise(call: BatchedCall) -> Any:
    """Line the dimensions up, and let broadcasting do the rest."""
    arrays = [each for each in call.arrays if is_array(each)]
    names = call.op._recipe.arguments
    # An example with no dimensions has less say in promotion than its batch would have.
    has_scalars = any(type(each) is BatchedArray and not each.ndim for each in arrays)
    types = {each.dtype for each in arrays if each.dtype.kind != "b"}
    if has_scalars and (len(types) > 1 or any(each.itemsize == 2 for each in types)):
        return NotImplemented
    if "memory_format" in names and str(call["memory_format"]).startswith("torch.channels"):
        return NotImplemented
    ndim = max(each.ndim for each in arrays)
    is_masked = "mask" in names  # its input must have the whole shape

    def lined_up(array: Array) -> Array:
        if type(array) is not BatchedArray and not (is_masked and array is call.arrays[0]):
            return array
        data = aligned(array, call.levels, ndim)
        return xp(data).broadcast_to(data, (*call.sizes, *data.shape[len(call.sizes) :]))

    if is_masked and call.is_batched("value"):
        return NotImplemented
    if "reduction" in names and call["reduction"]:  # a loss, or the gradient of one
        return _reduced_loss(call, lined_up)
    return BatchedArray(call.run(lined_up), call.levels)


def _reduced_loss(call: BatchedCall, lined_up: Callable[[Array], Array]) -> BatchedArray:
    reduction = call["reduction"]
    made = call.run(lined_up, reduction=type(reduction).NONE)
    count = made.size // call.size if reduction.name == "MEAN" else 1
    if "grad_output" in call.op._recipe.arguments:
        return BatchedArray(made / count, call.levels)
    sums = total(made.reshape(call.size, -1), (1,)) / count
    return BatchedArray(sums.astype(made.dtype).reshape(call.sizes), call.levels)


@rule("CopyBackwards")
def copy(call: BatchedCall) -> Any:
    input, source = call["input"], call["src"]
    if not is_array(source) or source.ndim > input.ndim:
        return NotImplemented
    check_can_hold(input, call.levels)
    made = call.run(input=input.data, src=aligned(source, call.levels, input.ndim))
    return BatchedArray(made, call.levels)


@rule("""
    SumBackward1 MeanBackward1 NansumBackward0 ProdBackward1 VarBackward0 AmaxBackward0
    AminBackward0 MaxBackward0 MinBackward0 ArgExtreme LogsumexpBackward0 SoftmaxBackward0
    LogSoftmaxBackward0 SoftmaxBackwardDataBackward0 LogSoftmaxBackwardDataBackward0
    LinalgVectorNormBackward0 CumsumBackward0 CumprodBackward0 SortBackward0 TopkBackward0
    GatherBackward0 ScatterAddBackward0 ScatterBackward0 ScatterBackward1 CatBackward0
    StackBackward0 GluBackward0
""")
def along_dims(call: BatchedCall) -> Any:
    """With the batch in front, every dimension is one further on."""
    dim = call["dim"]
    ranks = {each.ndim for each in call.arrays if is_array(each)}
    if dim is None or dim == () or 0 in ranks or len(ranks) > 1:
        return NotImplemented
    shifted = dim + (dim >= 0) if isinstance(dim, int) else tuple([d + (d >= 0) for d in dim])
    return call.result(call.run(call.stacked, dim=shifted))


@rule("SumBackward0 MeanBackward0")
def over_everything(call: BatchedCall) -> Any:
    input, array_type = call["input"], call["array_type"]
    if array_type.kind != "f" or not input.size:
        return NotImplemented
    sums = total(call.stacked(input).reshape(call.size, -1).astype(array_type, copy=False), (1,))
    count = input.size if call.op.operation() == "Mean" else 1
    return call.result((sums / count).astype(array_type, copy=False), lambda _: ())


@rule("SumToSize")
def sum_to_size(call: BatchedCall) -> Any:
    dims = tuple([dim + 1 for dim in call["dims"]])
    return call.result(call.run(call.stacked, dims=dims, shape=(call.size, *call["shape"])))


@rule("SelectBackwardBackward0 SliceBackwardBackward0")
def set_among_zeros(call: BatchedCall) -> Any:
    return call.result(
        call.run(call.stacked, shape=(call.size, *call["shape"]), dim=call["dim"] + 1)
    )


@rule("MmBackward0 BmmBackward0 AddmmBackward0")
def matrix_product(call: BatchedCall) -> Any:
    is_added = "beta" in call.op._recipe.arguments
    *added, left, right = call.arrays[: 3 if is_added else 2]
    rank = 3 if call.op.operation() == "Bmm" else 2
    fits = left.ndim == right.ndim == rank and left.shape[:-2] == right.shape[:-2]
    types = {each.dtype for each in (*added, left, right)}
    if not fits or left.shape[-1] != right.shape[-2] or len(types) > 1 or left.itemsize < 4:
        return NotImplemented
    if is_added and (call["beta"], call["alpha"]) != (1, 1):
        return NotImplemented
    if rank == 2 and type(right) is not BatchedArray and left.size:  # one product for all the rows
        rows = aligned(left, call.levels)
        product = (rows.reshape(-1, left.shape[-1]) @ right).reshape(*rows.shape[:-1], -1)
    elif left.shape[-1] == 1:  # an outer product, as in a per-sample gradient
        product = aligned(left, call.levels) * aligned(right, call.levels)
    else:
        product = aligned(left, call.levels) @ aligned(right, call.levels)
    if is_added:
        product = product + aligned(added[0], call.levels, rank)
    return BatchedArray(product, call.levels)


@rule("MvBackward0 DotBackward0")
def vector_product(call: BatchedCall) -> Any:
    left, right = call.arrays
    fits = left.ndim == (2 if call.op.operation() == "Mv" else 1) and left.shape[-1:] == right.shape
    if not fits or left.dtype != right.dtype or left.itemsize < 4:
        return NotImplemented
    product = aligned(left, call.levels, 2) @ aligned(right, call.levels)[..., None]
    return BatchedArray(product.reshape(*call.sizes, *left.shape[:-1]), call.levels)


def _as_samples(call: BatchedCall, array: Array) -> Array:
    """The examples' samples, one after the other."""
    return call.stacked(array).reshape(call.size * len(array), *array.shape[1:])


def _from_samples(call: BatchedCall, made: Any) -> Any:
    return call.result(made, lambda each: (len(each) // call.size, *each.shape[1:]))


@rule("MaxPool SendToWinners Resample Transposed")
def sample_by_sample(call: BatchedCall) -> Any:
    """These treat the first dimension as a batch already."""
    if any(is_array(each) and each.ndim < 4 for each in call.arrays):
        return NotImplemented
    if call.arrays[0].ndim - len(getattr(call["plan"], "input_size", (0, 0, 0))) < 1:
        return NotImplemented
    return _from_samples(call, call.run(functools.partial(_as_samples, call)))


def _as_groups(call: BatchedCall, array: Array) -> Array:
    """The examples' channels side by side: each example is a group of the convolution."""
    return call.stacked(array).swapaxes(0, 1).reshape(len(array), -1, *array.shape[2:])


def _from_groups(call: BatchedCall, made: Array) -> Any:
    return call.result(made.reshape(len(made), call.size, -1, *made.shape[2:]).swapaxes(0, 1))


@rule("ConvolutionBackward0")
def convolution(call: BatchedCall) -> Any:
    if not call["input"].size:
        return NotImplemented
    if not call.is_batched("weight") and not call.is_batched("bias"):
        return _from_samples(call, call.run(input=_as_samples(call, call["input"])))
    plan = dataclasses.replace(call["plan"], groups=call["plan"].groups * call.size)
    filters = functools.partial(_as_samples, call)
    return _from_groups(call, call.run(filters, input=_as_groups(call, call["input"]), plan=plan))


@rule("ConvolutionBackwardBackward0")
def convolution_gradients(call: BatchedCall) -> Any:
    if not call["input"].size:
        return NotImplemented
    mask, for_input = list(call["mask"]), None
    if mask[0] and not call.is_batched("weight"):
        samples = functools.partial(_as_samples, call)
        made = call.run(samples, weight=call["weight"], mask=(True, False, False))
        mask[0], for_input = False, _from_samples(call, made[0])
    if not any(mask):
        return for_input, None, None
    plan = dataclasses.replace(call["plan"], groups=call["plan"].groups * call.size)
    groups, weight = functools.partial(_as_groups, call), _as_samples(call, call["weight"])
    grouped, *others = call.run(groups, weight=weight, plan=plan, mask=mask)
    return _from_groups(call, grouped) if mask[0] else for_input, *_from_samples(call, others)


@rule("EmbeddingBackward0")
def embedding(call: BatchedCall) -> Any:
    if call.is_batched("weight"):
        return NotImplemented
    return BatchedArray(call.run(data_of), call.levels)


@rule("NllLossBackward0 NllLossBackwardBackward0")
def negative_log_likelihood(call: BatchedCall) -> Any:
    """Work out every sample's part, and then reduce within each example."""
    reduction = call["reduction"]
    if call["input"].ndim != 2 or call["weight"] is not None or not reduction:
        return NotImplemented
    samples = {name: _as_samples(call, call[name]) for name in ("input", "target")}
    if "grad_output" in call.op._recipe.arguments:
        grad = call.stacked(call["grad_output"])
        grad = grad / call.stacked(call["total_weight"]) if reduction.name == "MEAN" else grad
        grad = grad.repeat(len(call["input"]))
        made = call.run(data_of, **samples, grad_output=grad, reduction=type(reduction).NONE)
        return _from_samples(call, made)
    losses, _ = call.run(**samples, reduction=type(reduction).NONE)
    counted = samples["target"].reshape(call.size, -1) != call["ignore_index"]
    counts = counted.sum(1).astype(losses.dtype)
    sums = total(losses.reshape(call.size, -1), (1,))[:, 0].astype(losses.dtype)
    return call.result((sums / counts if reduction.name == "MEAN" else sums, counts))


# These kernels write to an argument, so it must have room for every example's values.


@rule("IndexPutBackward0")
def index_put(call: BatchedCall) -> Any:
    if call["reuse_input"]:
        check_can_hold(call["input"], call.levels)
    return NotImplemented


@rule("BatchNormalize")
def batch_norm(call: BatchedCall) -> Any:
    if call["plan"].training and call["running_mean"] is not None:
        check_can_hold(call["running_mean"], call.levels)
    return NotImplemented
