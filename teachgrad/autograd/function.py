"""Custom Functions: an operation whose `forward` and `backward` the user writes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from teachgrad.autograd.context import FunctionCtx
from teachgrad.core import observer
from teachgrad.core.engine.accumulate import edge_of
from teachgrad.core.engine.modes import no_grad, state
from teachgrad.core.engine.node import NO_EDGE, Node, attach, spec_of
from teachgrad.core.engine.saved import SavedTensor
from teachgrad.core.engine.versions import count_write
from teachgrad.core.engine.views import Restriction, check_writable, mark_as_view, rebase
from teachgrad.core.errors import user_error, warn
from teachgrad.core.tensor import Tensor, wrap

__all__ = ["BackwardCFunction", "Function", "FunctionCtx", "InplaceFunction", "once_differentiable"]

BackwardCFunction = FunctionCtx  # PyTorch's name for a context in its role as a node


class Function:
    """Subclass it with static `forward` and `backward` methods, and call it with `apply`."""

    _backward_cls: ClassVar[type[FunctionCtx]]
    clear_saved_tensors_on_access = False  # whether reading `ctx.saved_tensors` frees them
    boxed_grads_call = False  # whether `backward` takes its gradients as one list

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        warn(f"{type(self)} should not be instantiated: call its `apply`.", DeprecationWarning)

    def __init_subclass__(cls) -> None:
        members = {"_forward_cls": cls, "__module__": cls.__module__}
        cls._backward_cls = type(f"{cls.__name__}Backward", (FunctionCtx,), members)

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Takes `ctx` first, unless the class defines `setup_context`."""
        raise user_error(NotImplementedError, "You must implement the forward function.")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """If it is defined, it follows every `forward` and does the saving in its place."""
        raise user_error(NotImplementedError, "This Function has no `setup_context`.")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Takes a gradient per output of `forward`, and returns one per argument."""
        raise user_error(
            NotImplementedError,
            f"You must implement either the backward or vjp method of {ctx._forward_cls.__name__}.",
        )

    vjp = backward  # another name for it: the vector-Jacobian product

    @classmethod
    def _backward_method(cls) -> Callable[..., Any]:
        if cls.vjp is Function.vjp:
            return cls.backward
        if cls.backward is not Function.backward:
            raise user_error(RuntimeError, "Implementing both 'backward' and 'vjp' is not allowed.")
        return cls.vjp

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise user_error(
            RuntimeError,
            "Legacy autograd function with non-static forward method is deprecated.",
            fix=f"call `{type(self).__name__}.apply(...)` on the class, not on an instance.",
        )

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        takes_ctx = cls.setup_context is Function.setup_context
        if kwargs or not takes_ctx:
            args = _positional(cls.forward, args, kwargs, takes_ctx)
        if state.layers:
            return state.layers[-1].intercept(cls, args, in_place=False)
        ctx, inputs, is_tensor, needs_grad = cls._backward_cls(), [], [], []
        for arg in args:
            is_tensor.append(isinstance(arg, Tensor))
            needs_grad.append(is_tensor[-1] and arg.requires_grad)
            if is_tensor[-1]:
                inputs.append(arg)
        ctx._is_tensor, ctx.needs_input_grad = is_tensor, tuple(needs_grad)
        was_enabled, probe = state.grad_enabled, observer.active
        if was_enabled and True in needs_grad:
            ctx.next_functions = tuple(map(edge_of, inputs))
        elif probe and not was_enabled:
            probe.unrecorded(cls.__name__, inputs)

        state.grad_enabled = False  # `ctx-is-the-node`
        try:
            with probe.expecting_no_grad() if probe else observer.UNOBSERVED:
                if takes_ctx:
                    returned = cls.forward(ctx, *args)
                else:
                    returned = cls.forward(*args)
                    cls.setup_context(ctx, args, returned)
        finally:
            state.grad_enabled = was_enabled

        outputs = _finish(ctx, inputs, returned if isinstance(returned, tuple) else (returned,))
        return outputs if isinstance(returned, tuple) else outputs[0]


class InplaceFunction(Function):
    """A base class from older PyTorch, whose subclasses call `mark_dirty` like any other."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace


def _positional(
    forward: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], takes_ctx: bool
) -> tuple[Any, ...]:
    """`backward` answers by position, so keywords are given one. `setup_context` sees defaults."""
    bound = inspect.signature(forward).bind(*[None] * takes_ctx, *args, **kwargs)
    if not takes_ctx:
        bound.apply_defaults()
    if bound.kwargs:
        raise user_error(
            TypeError,
            f"forward() got an unexpected keyword argument {next(iter(bound.kwargs))!r}.",
            fix="give `apply` only arguments that have a position, and skip none before them.",
        )
    return bound.args[takes_ctx:]


def _among(tensor: object, tensors: Sequence[object]) -> bool:
    return id(tensor) in map(id, tensors)  # a plain `in` would compare the elements


def _finish(ctx: FunctionCtx, inputs: list[Tensor], raw: tuple[Any, ...]) -> tuple[Any, ...]:
    """Make what `forward` returned the outputs of `ctx`, and save what it asked to."""
    zeros_specs, specs = [], []
    for out in raw:
        spec = spec_of(out) if isinstance(out, Tensor) else None
        is_float = spec is not None and spec.array_type.kind not in "biu"
        has_gradient = is_float and not _among(out, ctx.non_differentiable)
        zeros_specs.append(spec)
        specs.append(spec if has_gradient and ctx.next_functions else None)
    ctx._zeros_specs, ctx._specs = zeros_specs, tuple(specs)
    if ctx.dirty_tensors:
        _check_dirty(ctx, inputs, raw)
    is_one_of_many = len(specs) - specs.count(None) > 1
    restriction = Restriction.MULTIPLE_VIEWS if is_one_of_many else Restriction.CUSTOM_FUNCTION

    outputs, written = list(raw), []
    for output_nr, out in enumerate(raw):
        if not isinstance(out, Tensor):
            continue
        is_input, is_dirty = _among(out, inputs), _among(out, ctx.dirty_tensors)
        is_tracked = specs[output_nr] is not None
        if is_dirty and is_tracked:
            written.append(output_nr)
        else:
            outputs[output_nr] = out = _own_tensor(out, is_input, is_dirty, is_tracked)
            if is_tracked:
                attach(out, ctx, output_nr)
        if out._view is not None and not (is_input and is_dirty):
            out._view.restriction, out._view.version = restriction, out._version_counter.count

    if ctx.next_functions and ctx.to_save:
        _save(ctx, {id(out): nr for nr, out in enumerate(outputs) if specs[nr]})
    if ctx.next_functions and observer.active:
        observer.active.graph.created(ctx, outputs)
    for output_nr in written:
        outputs[output_nr]._grad = None  # unlike a built-in operation, this drops a retained one
        rebase(outputs[output_nr], ctx, output_nr)
    ctx.to_save = ctx.dirty_tensors = ctx.non_differentiable = ()
    return tuple(outputs)


def _own_tensor(out: Tensor, is_input: bool, is_dirty: bool, tracked: bool) -> Tensor:
    """An input that is handed back must keep its own history, so a stand-in is returned."""
    if not tracked and out.requires_grad and (is_input or out._view is None):
        return wrap(out._array, out)
    if is_input and not is_dirty:
        return mark_as_view(wrap(out._array.view()), out)  # `mark-dirty`
    return out


def _check_dirty(ctx: FunctionCtx, inputs: list[Tensor], outputs: tuple[Any, ...]) -> None:
    for tensor in ctx.dirty_tensors:
        if not _among(tensor, inputs):
            warn("ctx.mark_dirty() received a tensor that was not an input, which needs no mark.")
        if not _among(tensor, outputs):
            raise user_error(
                RuntimeError,
                "Some elements marked as dirty during the forward method were not returned as "
                "output.",
                fix="return every tensor that is passed to `mark_dirty`.",
            )
        if ctx.next_functions:
            if tensor._view is not None and len(outputs) > 1:
                raise user_error(
                    RuntimeError,
                    "If your Function modifies inplace an input that is a view, it cannot return "
                    "more than one Tensor: the base's new history has room for one.",
                )
            check_writable(tensor)
        count_write(tensor, ctx._forward_cls.__name__)


def _save(ctx: FunctionCtx, output_nrs: dict[int, int]) -> None:
    for position, tensor in enumerate(ctx.to_save):
        if tensor is not None and not isinstance(tensor, Tensor):
            raise user_error(
                TypeError,
                f"save_for_backward can only save variables, but argument {position} is of type "
                f"{type(tensor).__name__}.",
                fix="keep other values as attributes: `ctx.name = value`.",
            )
    ctx._kept = tuple(
        SavedTensor(f"saved_tensors[{position}]", tensor, output_nrs.get(id(tensor)))
        for position, tensor in enumerate(ctx.to_save)
    )


class Error(Node):
    """Stands where the graph of a `once_differentiable` backward would have been."""

    def name(self) -> str:
        return "torch::autograd::Error"

    def _backward(self, grads: Any, needed: Any) -> Any:
        raise user_error(
            RuntimeError,
            "trying to differentiate twice a function that was marked with @once_differentiable.",
            fix="remove the decorator, and write that `backward` with differentiable operations.",
        )


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Run a Function's `backward` untracked (`once-differentiable`)."""

    @functools.wraps(backward)
    def untracked(ctx: FunctionCtx, *grads: Any) -> Any:
        with no_grad():
            returned = backward(ctx, *grads)
        if not (state.grad_enabled and any(getattr(g, "requires_grad", False) for g in grads)):
            return returned
        sent = returned if isinstance(returned, tuple) else (returned,)
        barred = [None if grad is None else grad.detach() for grad in sent]
        node = Error()
        node._specs = tuple([None if grad is None else spec_of(grad) for grad in barred])
        # As in PyTorch, its edges lead to leaves that nothing else can reach.
        leaves = [None if grad is None else grad.detach().requires_grad_() for grad in barred]
        node.next_functions = tuple([NO_EDGE if leaf is None else edge_of(leaf) for leaf in leaves])
        for output_nr, grad in enumerate(barred):
            if grad is not None:
                attach(grad, node, output_nr)
        return tuple(barred)

    return untracked
