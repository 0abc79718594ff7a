"""Custom Functions: an operation whose `forward` and `backward` the user writes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from teachgrad.autograd._function_vmap import forward_under_vmap
from teachgrad.autograd.context import FunctionCtx
from teachgrad.core.arrays.batched import Level
from teachgrad.core.engine.accumulate import edge_of
from teachgrad.core.engine.modes import no_grad, state
from teachgrad.core.engine.node import NO_EDGE, Node, attach, spec_of
from teachgrad.core.errors import user_error, warn

__all__ = ["BackwardCFunction", "Function", "FunctionCtx", "InplaceFunction", "once_differentiable"]

BackwardCFunction = FunctionCtx  # PyTorch's name for a context in its role as a node


class Function:
    """Subclass it with static `forward` and `backward` methods, and call it with `apply`."""

    _backward_cls: ClassVar[type[FunctionCtx]]
    clear_saved_tensors_on_access = False  # whether reading `ctx.saved_tensors` frees them
    generate_vmap_rule = False  # whether `vmap` may simply run `forward` and `backward` batched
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

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """For forward mode: takes a tangent per argument, and returns one per output."""
        raise user_error(
            NotImplementedError,
            "You must implement the jvp function for custom autograd.Function to use it with "
            f"forward mode AD, and {ctx._forward_cls.__name__} has none.",
        )

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """`forward` for arguments with a batch at `in_dims`. Returns `(output, out_dims)`."""
        raise user_error(NotImplementedError, "This Function has no `vmap`.")

    vjp = backward  # another name for it: the vector-Jacobian product

    @classmethod
    def _backward_method(cls) -> Callable[..., Any]:
        if cls.vjp is Function.vjp:
            return cls.backward
        if cls.backward is not Function.backward:
            raise user_error(RuntimeError, "Implementing both 'backward' and 'vjp' is not allowed.")
        return cls.vjp

    @classmethod
    def _call_forward(cls, ctx: FunctionCtx, args: tuple[Any, ...]) -> Any:
        if cls.setup_context is Function.setup_context:
            return cls.forward(ctx, *args)
        returned = forward_under_vmap(cls, args) if Level.alive else cls.forward(*args)
        cls.setup_context(ctx, args, returned)
        return returned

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
        if state.transforms and takes_ctx:  # `transforms-need-setup-context`
            raise user_error(
                RuntimeError,
                "In order to use an autograd.Function with functorch transforms (vmap, grad, jvp, "
                f"jacrev, ...), it must override the setup_context staticmethod. {cls.__name__} "
                "does not.",
                fix="take `ctx` out of `forward`, and save in `setup_context`. A module's full "
                "backward hook is built on such a Function: there, use a tensor hook.",
            )
        return cls._backward_cls()._apply(*args)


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
