"""`Op`: the base class of every built-in operation, which is also the node that it leaves behind.

    class MulBackward0(Pointwise):
        @staticmethod
        def forward(input, other):      # on arrays
            return input * other
        def d_input(self, grad, other): # on tensors, so that it can be differentiated in turn
            return grad * other
        def d_other(self, grad, input):
            return grad * input

Each argument with a `d_` formula gets an edge. An operation whose gradients are computed together
names its `differentiable` arguments and writes one `d_all`. formulas.py says what formulas may ask
for.

Every operation passes through here, so this file has plain loops where a comprehension would cost a
call of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np

from teachgrad.core import observer
from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array
from teachgrad.core.arrays.devices import compute, overwrite
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.layout import repeats_elements
from teachgrad.core.arrays.promotion import can_cast
from teachgrad.core.arrays.shapes import Size
from teachgrad.core.engine.formulas import Recipe, expose_kept_values
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import NO_EDGE, Grads, Node, Spec, attach, spec_of
from teachgrad.core.engine.saved import SavedTensor
from teachgrad.core.engine.versions import UNVERSIONED, count_write
from teachgrad.core.engine.views import check_no_partial_overlap, check_writable, edge_of, rebase
from teachgrad.core.errors import is_user_error, user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class Op(Node):
    forward: ClassVar[Callable[..., Any]]
    differentiable: ClassVar[Sequence[str]] = ()  # needed only with `d_all`
    saves: ClassVar[Sequence[str]] = ()  # kept even when no formula will read them, as in PyTorch
    results: ClassVar[Sequence[str]] = ("result",)
    tracked_results: ClassVar[int | None] = 1  # how many results have a gradient; None for all
    pytorch_names: ClassVar[Mapping[str, str]] = {"input": "self"}
    _recipe: ClassVar[Recipe]

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "forward"):
            cls._recipe = Recipe(cls)
            expose_kept_values(cls, cls._recipe)

    # Forward

    @classmethod
    def apply(cls, *args: Any) -> Tensor:
        """Compute the result and, if an input is tracked, give it a node."""
        node = cls._node_for(args) if state.grad_enabled or observer.active else None
        result = cls._wrap(cls._compute(args), args)
        if node is not None:
            node._adopt((result,))
        return result

    @classmethod
    def apply_all(cls, *args: Any) -> tuple[Tensor, ...]:
        """Like `apply`, for a `forward` that returns several arrays."""
        node = cls._node_for(args)
        results = tuple([cls._wrap(array, args) for array in cls._compute(args)])
        if node is not None:
            node._adopt(results)
        return results

    @classmethod
    def apply_(cls, target: Tensor, *args: Any) -> Tensor:
        """Like `apply`, but the result overwrites `target`, which is the first argument."""
        args = (target, *args)
        node = cls._node_for(args, in_place=True)
        for other in args[1:]:
            if getattr(other, "_version_counter", None) is target._version_counter:
                check_no_partial_overlap(target, other)
        cls._overwrite(target, cls._compute(args))
        count_write(target, cls.operation())
        if node is not None and target._array.dtype.kind == "f":
            node._specs = (spec_of(target),)
            node._keep_results((target,))
            rebase(target, node)
        return target

    @classmethod
    def _compute(cls, args: Sequence[Any]) -> Any:
        arrays, Tensor = list(args), _tensor.Tensor
        for position, arg in enumerate(args):
            if isinstance(arg, Tensor):
                arrays[position] = arg._array
        try:
            return compute(cls._kernel, arrays)
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
            if is_user_error(error):
                raise
            cause = error.with_traceback(None)
        return cls._refuse(args, cause)

    @classmethod
    def _kernel(cls, arrays: list[Any]) -> Any:
        return cls.forward(*arrays)

    @classmethod
    def _wrap(cls, array: Array, args: Sequence[Any]) -> Tensor:
        # NumPy returns a scalar in place of a 0-d array, and a scalar has no memory to share.
        return _tensor.wrap(np.asarray(array) if isinstance(array, np.generic) else array)

    @classmethod
    def _overwrite(cls, target: Tensor, array: Array) -> None:
        memory = target._array
        if array.shape != memory.shape:
            problem = f"output with shape {list(memory.shape)} doesn't match the broadcast shape "
            problem += str(list(array.shape))
        elif not can_cast(array.dtype, memory.dtype):
            problem = f"result type {dtype_of(array.dtype).legacy_name} can't be cast to the "
            problem += f"desired output type {target.dtype.legacy_name}"
        elif repeats_elements(memory):
            problem = "more than one element of the written-to tensor refers to a single memory "
            problem += "location, as it is expanded"
        else:
            overwrite(memory, array)
            return
        raise user_error(
            RuntimeError,
            f"In-place {cls.operation()} failed: {problem}.",
            fix="use the out-of-place operation, as in `a = a + b` for `a += b`.",
        )

    @classmethod
    def operation(cls) -> str:
        return cls.__name__.rpartition("Backward")[0] or cls.__name__

    @classmethod
    def _refuse(cls, args: Sequence[Any], cause: Exception) -> NoReturn:
        """Restate the array library's complaint as PyTorch's type of error."""
        kind: type[Exception] = IndexError if isinstance(cause, IndexError) else RuntimeError
        if isinstance(cause, TypeError | AttributeError):
            inputs = cls._recipe.inputs_among(args) or args[:1]
            if not all(isinstance(each, _tensor.Tensor) for each in inputs):
                kind = TypeError
        given = ", ".join(
            f"a {arg.dtype} tensor {list(arg.shape)}"
            if isinstance(arg, _tensor.Tensor)
            else f"{arg!r:.40}"
            for arg in args
        )
        raise user_error(kind, f"{cls.operation()} cannot work on ({given}): {cause}")

    # Recording the node

    @classmethod
    def _node_for(cls, args: Sequence[Any], in_place: bool = False) -> Self | None:
        """A node with its edges and its saved arguments, if the operation is to be recorded."""
        if not state.grad_enabled:
            if observer.active:
                observer.active.unrecorded(
                    cls.operation(), cls._recipe.inputs_among(args)[in_place:]
                )
            return None
        inputs, Tensor = cls._recipe.inputs_among(args), _tensor.Tensor
        for tracked in inputs:  # stop at the first that is
            if isinstance(tracked, Tensor) and (tracked._requires_grad or tracked.requires_grad):
                break
        else:
            return None
        if state.inference or (tracked._version_counter is UNVERSIONED and _all_inference(inputs)):
            return None  # even under `enable_grad`, and even if they require grad
        if in_place:
            check_writable(args[0])
        node, edges = cls(), []
        for each in inputs:
            edges.append(edge_of(each) if isinstance(each, Tensor) else NO_EDGE)
        node.next_functions = tuple(edges)
        node._keep_arguments(args, in_place)
        return node

    def _keep_arguments(self, args: Sequence[Any], in_place: bool) -> None:
        recipe, Tensor = self._recipe, _tensor.Tensor
        self._kept_tensors: list[SavedTensor] = []
        self._settings: dict[str, Any] = {}  # what is not a tensor, and so is never freed
        for name, position, _ in recipe.kept_shapes:
            if position == recipe.inputs[-1] and recipe.variadic:
                self._settings[name] = [tensor._array.shape for tensor in args[position:]]
            else:
                self._settings[name] = getattr(args[position], "shape", None)
        for name, position, only_for in recipe.kept_arguments:
            value = args[position]
            if not (position in recipe.inputs or isinstance(value, Tensor)):
                self._settings[name] = value
            elif only_for is None or self.next_functions[only_for][0] is not None:
                if in_place and position == 0:  # about to be overwritten (`version-checked-on-use`)
                    value = value.clone()
                self._kept_tensors.append(SavedTensor(name, value))

    def _adopt(self, results: Sequence[Tensor]) -> None:
        if not results or results[0]._array.dtype.kind != "f":
            return  # integers and booleans have no gradient
        specs: list[Spec] = []
        for result in results[: self.tracked_results]:
            attach(result, self, len(specs))
            specs.append(spec_of(result))
        self._specs = tuple(specs)
        if self._recipe.kept_results:
            self._keep_results(results)
        if observer.active:
            observer.active.graph.created(self, results)

    def _keep_results(self, results: Sequence[Tensor]) -> None:
        for name, position, _ in self._recipe.kept_results:
            output_nr = position if position < len(self._specs) else None
            self._kept_tensors.append(SavedTensor(name, results[position], output_nr))

    # Backward

    def _backward(self, grads: Grads, wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        # Everything is unpacked and checked first, even if pruning will skip its formula.
        values = self._unpack_saved()
        sent: list[Tensor | None] = [None] * len(wanted)
        if grads[0] is None and all(grad is None for grad in grads):
            return sent  # `none-still-flows`
        recipe = self._recipe
        if recipe.variadic:  # a list of tensors is one argument: all of it, or none
            wanted = [any(wanted)] * len(wanted)
        values |= self._settings
        values["self"], values["wanted"] = self, wanted
        values["grad"], values["grads"] = grads[0], grads
        for function, _, pick, edge in recipe.formulas:
            if edge is None and any(wanted):
                computed = function(*pick(values))
                sent = [grad if want else None for grad, want in zip(computed, wanted, strict=True)]
            elif edge is not None and wanted[edge]:
                sent[edge] = function(*pick(values))
        return sent

    def _unpack_saved(self) -> dict[str, Any]:
        values = {}
        for saved in self._kept_tensors:
            values[saved.name] = saved.unpack(self)
        return values

    def _kept_slot(self, name: str) -> SavedTensor:
        found = (saved for saved in self._kept_tensors if saved.name == name)
        return next(found, None) or SavedTensor(name, None)

    def _kept_value(self, name: str) -> Any:
        if name in self._settings:
            setting = self._settings[name]
            return tuple(setting) if isinstance(setting, Size) else setting
        value = self._kept_slot(name).unpack(self)
        return _tensor.from_number(value) if isinstance(value, int | float) else value


def _all_inference(inputs: Sequence[Any]) -> bool:
    """A Python number counts as an ordinary tensor, since PyTorch makes one of it."""
    return all(getattr(each, "_version_counter", None) is UNVERSIONED for each in inputs)
