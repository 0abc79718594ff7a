"""Module backward hooks. The graph has no modules in it, so they are built from what it has.

A hooked call passes its inputs and its outputs each through an identity node, and hangs a node
post-hook on both (`two-wrapper-nodes`). Backward meets them in the opposite order:

    x ──► input wrapper ──► forward's nodes ──► output wrapper ──► y
          2. full hooks                         1. pre-hooks; grad_output is kept for 2
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from teachgrad.autograd.function import Function, FunctionCtx
from teachgrad.core import observer
from teachgrad.core.engine.hooks import Hook
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import Grads, Node
from teachgrad.core.errors import user_error, warn
from teachgrad.core.tensor import Tensor

if TYPE_CHECKING:
    from teachgrad.nn.modules.module import Module


class BackwardHookFunction(Function):
    """The identity. Its outputs are views that refuse in-place changes (`wrapped-is-a-view`)."""

    @staticmethod
    def forward(ctx: FunctionCtx, *tensors: Tensor) -> tuple[Tensor, ...]:
        if False in ctx.needs_input_grad:
            ctx.mark_non_differentiable(*[each for each in tensors if not each.requires_grad])
        return tensors

    @staticmethod
    def backward(ctx: FunctionCtx, *grads: Tensor) -> tuple[Tensor, ...]:
        return grads


class Slots:
    """Where the tensors are in a tuple of arguments or outputs. The wrapper sees only them."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.count = len(values)
        self.positions = []
        for at, value in enumerate(values):
            if isinstance(value, Tensor):
                self.positions.append(at)
        self.are_all = len(self.positions) == self.count

    def gather(self, values: Sequence[Any]) -> tuple[Any, ...]:
        if self.are_all and type(values) is tuple:
            return values
        return tuple([values[at] for at in self.positions])

    def spread(self, tensors: Sequence[Any], among: Sequence[Any] | None = None) -> tuple[Any, ...]:
        if self.are_all:
            return tuple(tensors)
        values = [None] * self.count if among is None else list(among)
        for at, tensor in zip(self.positions, tensors, strict=True):
            values[at] = tensor
        return tuple(values)


class BackwardHooks:
    """The full hooks and pre-hooks of one call, as they were at that time (`bound-per-call`)."""

    inputs: Slots
    outputs: Slots
    has_input_wrapper: bool

    def __init__(self, module: Module, pre_hooks: list[Hook], full_hooks: list[Hook]) -> None:
        self.module = module
        self.pre_hooks = pre_hooks
        self.full_hooks = full_hooks
        self.grad_output: Sequence[Any] | None = None  # waits here between the two wrappers

    def wrap_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        self.inputs = Slots(args)  # keywords are not wrapped (`grad-input-slots`)
        args, node = _wrap(args, self.inputs)
        self.has_input_wrapper = node is not None
        if node is not None:
            node.register_hook(self.run_full_hooks)
            if observer.active:
                observer.active.modules.wrapped(node, "input", self.module, self.full_hooks)
        return args

    def wrap_outputs(self, result: Any) -> Any:
        if not isinstance(result, (Tensor, tuple)):  # `grad-output-slots`
            warn(
                "For backward hooks to be called, module output should be a Tensor or a tuple of "
                f"Tensors, but {type(self.module).__name__} returned {type(result).__name__}."
            )
            return result
        outputs = result if isinstance(result, tuple) else (result,)
        self.outputs = Slots(outputs)
        outputs, node = _wrap(outputs, self.outputs)
        if node is not None:
            node.register_hook(self.run_pre_hooks)
            if observer.active:
                hooks = self.pre_hooks + ([] if self.has_input_wrapper else self.full_hooks)
                observer.active.modules.wrapped(node, "output", self.module, hooks)
        return outputs if isinstance(result, tuple) else outputs[0]

    def run_pre_hooks(self, sent: Grads, arrived: Grads) -> Grads:
        """The output wrapper's post-hook."""
        grad_output: Sequence[Any] = self.outputs.spread(arrived)
        self.grad_output = grad_output
        for hook in self.pre_hooks:  # `pre-hook-replaces`
            returned = hook(self.module, grad_output)
            grad_output = self.grad_output = _replaced(hook, "grad_output", grad_output, returned)
        if not self.has_input_wrapper:
            self._run_full_hooks_early(grad_output)
        return self.outputs.gather(grad_output)

    def run_full_hooks(self, sent: Grads, arrived: Grads) -> Grads | None:
        """The input wrapper's post-hook."""
        if self.grad_output is None:  # the output was not crossed (`full-hook-in-second-pass`)
            if observer.active:
                observer.active.hooks.skipped(self.full_hooks)
            return None
        grad_input: Sequence[Any] = self.inputs.spread(sent)
        for hook in self.full_hooks:  # `full-hook-replaces`
            returned = hook(self.module, grad_input, self.grad_output)
            grad_input = _replaced(hook, "grad_input", grad_input, returned)
        self.grad_output = None  # nothing else clears it (`stale-grad-output`)
        return self.inputs.gather(grad_input)

    def _run_full_hooks_early(self, grad_output: Sequence[Any]) -> None:
        """With no input wrapper to wait for, they fire at once (`no-tracked-input`)."""
        warn(
            f"Full backward hook of {type(self.module).__name__} is firing as soon as the gradient "
            "of its output is known, since no inputs require gradients. The gradients of its "
            "parameters do not exist yet."
        )
        for hook in self.full_hooks:
            returned = hook(self.module, (None,) * self.inputs.count, grad_output)
            only_none = isinstance(returned, tuple) and all(each is None for each in returned)
            if returned is not None and not only_none:
                raise user_error(
                    RuntimeError,
                    f"Backward hook '{hook.name}' should always return None or None for all "
                    "gradients here: no input of the module requires grad.",
                )
        self.grad_output = None


def _wrap(values: tuple[Any, ...], slots: Slots) -> tuple[tuple[Any, ...], Node | None]:
    tensors = slots.gather(values)
    for at, tensor in enumerate(tensors):
        if tensor.requires_grad and state.grad_enabled:
            wrapped = BackwardHookFunction.apply(*tensors)
            items = slots.spread(wrapped, among=values)
            is_named = type(values) is not tuple
            return type(values)(*items) if is_named else items, wrapped[at]._grad_fn
    return values, None


def _replaced(hook: Hook, what: str, old: Sequence[Any], returned: Any) -> Sequence[Any]:
    if returned is not None and len(returned) != len(old):
        raise user_error(
            RuntimeError,
            f"Backward hook '{hook.name}' returned an invalid number of {what}: {len(returned)} "
            f"in place of {len(old)}.",
            fix=f"return None, or a tuple as long as `{what}`, such as `(grad,)`.",
        )
    return old if returned is None else returned


def attach_legacy_hooks(
    module: Module, hooks: list[Hook], args: tuple[Any, ...], result: Any
) -> None:
    """`register_backward_hook` is only a post-hook on the output's node (`legacy-hook`)."""
    output = result
    while not isinstance(output, Tensor):
        is_dict = isinstance(output, dict)
        output = next(v for v in output.values() if isinstance(v, Tensor)) if is_dict else output[0]
    node = output.grad_fn
    if node is None:
        return

    def run_legacy_hook(sent: Grads, arrived: Grads, *, hook: Hook) -> Any:
        return hook(module, sent, arrived)

    for hook in hooks:
        node.register_hook(partial(run_legacy_hook, hook=hook))
    if not _is_whole_module(node, args, result if isinstance(result, tuple) else (result,)):
        warn(
            f"Using a non-full backward hook on {type(module).__name__}, whose forward is not a "
            f"single node: the hook sees the gradients of {type(node).__name__} alone. Use "
            "register_full_backward_hook to see those of the module.",
            FutureWarning,
        )


def _is_whole_module(node: Node, args: tuple[Any, ...], outputs: tuple[Any, ...]) -> bool:
    if not all(isinstance(value, Tensor) for value in args + outputs):
        return False
    inputs = {tensor.grad_fn for tensor in args} - {None}
    made_by = {tensor.grad_fn for tensor in outputs} - {None}
    return made_by == {node} and inputs == {target for target, _ in node.next_functions}
