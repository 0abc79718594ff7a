"""Checkpointing: keep a block's inputs in place of its saved tensors, and run it again in backward.

There are two ways, and hooks can tell them apart. The reentrant one hides the block behind a single
node, whose backward reruns it and starts a nested pass (`reentrant-checkpoint`). The other records
the real graph, and uses saved-tensor hooks to leave every saved tensor out of it until one is
needed (`non-reentrant-checkpoint`).
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeAlias

from teachgrad.autograd.function import Function
from teachgrad.autograd.graph import saved_tensors_hooks
from teachgrad.core.engine import autocast
from teachgrad.core.engine.modes import enable_grad, state
from teachgrad.core.engine.passes import backward
from teachgrad.core.engine.saved import SavedTensor
from teachgrad.core.engine.task import GraphTask
from teachgrad.core.errors import Unwinding, unsupported, user_error, warn
from teachgrad.core.tensor import Tensor
from teachgrad.random import fork_rng, get_rng_state, set_rng_state

Contexts: TypeAlias = tuple[AbstractContextManager[Any], AbstractContextManager[Any]]


class CheckpointError(RuntimeError):
    """The block did not do the same thing when it was run again."""


def noop_context_fn() -> Contexts:
    return nullcontext(), nullcontext()


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], Contexts] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, but trade the memory of its saved tensors for a rerun."""
    if use_reentrant is None:
        warn(
            "checkpoint: the use_reentrant parameter should be passed explicitly. It is True here."
        )
    if use_reentrant is None or use_reentrant:
        if kwargs or debug or context_fn is not noop_context_fn:
            given = ", ".join(kwargs) or ("debug" if debug else "context_fn")
            raise user_error(
                ValueError,
                f"Unexpected keyword arguments: {given}.",
                fix="these are only supported when use_reentrant=False.",
            )
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if debug:
        raise unsupported("`debug=True` in `checkpoint`; `teachgrad show` lists both runs")
    if determinism_check not in ("default", "none"):
        raise user_error(ValueError, "determinism_check should be one of ['default', 'none'].")

    first_context, rerun_context = context_fn()
    if not state.grad_enabled:
        with first_context:
            return function(*args, **kwargs)
    block = Block(function, args, kwargs, preserve_rng_state, rerun_context)
    block.checks = determinism_check == "default"
    block.stops_early = early_stop if _override.early_stop is None else _override.early_stop
    with saved_tensors_hooks(block.leave_out, block.bring_back), first_context:
        output = function(*args, **kwargs)
    block.finished = True
    return output


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Run `functions` one after the other, in `segments` blocks. The last is not checkpointed."""
    layers = list(functions)
    if not 1 <= segments <= len(layers):
        raise user_error(ValueError, f"{len(layers)} layers cannot make {segments} segments.")

    def chain(part: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
        def run_segment(value: Any) -> Any:
            for layer in part:
                value = layer(value)
            return value

        return run_segment

    size = len(layers) // segments
    last_start = size * (segments - 1)
    for start in range(0, last_start, size):
        segment = chain(layers[start : start + size])
        input = checkpoint(
            segment, input, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state
        )
    return chain(layers[last_start:])(input)


@contextmanager
def _same_random_numbers(rng_state: Tensor | None) -> Iterator[None]:
    """Dropout must drop the same elements in the rerun, and the program must not notice."""
    if rng_state is None:
        yield
        return
    with fork_rng():
        set_rng_state(rng_state)
        yield


# Reentrant


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """New leaves in place of the tensors, at which a nested pass stops."""
    return tuple(
        each.detach().requires_grad_(each.requires_grad) if isinstance(each, Tensor) else each
        for each in inputs
    )


def check_backward_validity(inputs: Iterable[Any]) -> None:
    if not any(isinstance(each, Tensor) and each.requires_grad for each in inputs):
        warn("None of the inputs have requires_grad=True, so the block will get no gradients.")


class CheckpointFunction(Function):
    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], preserve_rng: bool, *args: Any) -> Any:
        check_backward_validity(args)
        ctx.function, ctx.autocast = function, autocast.thread.settings
        ctx.rng_state = get_rng_state() if preserve_rng else None
        ctx.others = [None if isinstance(arg, Tensor) else arg for arg in args]
        ctx.save_for_backward(*[arg if isinstance(arg, Tensor) else None for arg in args])
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if state.task is not None and state.task.inputs is not None:
            raise user_error(
                RuntimeError,
                "When use_reentrant=True, torch.utils.checkpoint is incompatible with .grad() or "
                "passing an `inputs` parameter to .backward(): its nested pass writes `.grad`.",
                fix="pass use_reentrant=False.",
            )
        pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
        args = detach_variable(tuple(other if saved is None else saved for saved, other in pairs))
        with _same_random_numbers(ctx.rng_state), autocast.block(ctx.autocast), enable_grad():
            returned = ctx.function(*args)
        outputs = [returned] if isinstance(returned, Tensor) else returned
        tracked = [nr for nr, out in enumerate(outputs) if getattr(out, "requires_grad", False)]
        if not tracked:
            raise user_error(
                RuntimeError, "none of output has requires_grad=True, so checkpoint() is needless."
            )
        backward([outputs[nr] for nr in tracked], [grads[nr] for nr in tracked])
        return None, None, *[arg.grad if isinstance(arg, Tensor) else None for arg in args]


# Not reentrant


class _Override(threading.local):
    early_stop: bool | None = None


_override = _Override()


@contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """For checkpoints made in this block: is a rerun abandoned once it has rebuilt all it must?"""
    outer, _override.early_stop = _override.early_stop, enable
    try:
        yield
    finally:
        _override.early_stop = outer


class _StopRecomputationError(Unwinding):
    pass


class Gap:
    """What a node keeps in place of a tensor. Each pass fills it anew, and takes it out once."""

    def __init__(self, tensor: Tensor) -> None:
        self.looks = _looks_of(tensor)
        self.filling: weakref.WeakKeyDictionary[object, Tensor] = weakref.WeakKeyDictionary()


def _looks_of(tensor: Tensor) -> str:
    return f"{tensor.dtype} {list(tensor.shape)} on {tensor.device}"


class Block:
    """One checkpointed call, which can be repeated."""

    checks = stops_early = True
    finished = False

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        preserve_rng: bool,
        rerun_context: AbstractContextManager[Any],
    ) -> None:
        self.function, self.kwargs, self.rerun_context = function, kwargs, rerun_context
        self.rng_state = get_rng_state() if preserve_rng else None
        self.autocast = autocast.thread.settings
        # Saved as a node would, so that a checkpoint around this one leaves them out in turn.
        self.args = [SavedTensor(f"args[{at}]", arg) for at, arg in enumerate(args)]
        self.gaps: list[weakref.ref[Gap]] = []  # weak: a gap dies when its node lets go of it
        self.rerun_in: weakref.WeakSet[object] = weakref.WeakSet()

    def leave_out(self, tensor: Tensor) -> Gap:
        gap = Gap(tensor)
        self.gaps.append(weakref.ref(gap))
        return gap

    def bring_back(self, gap: Gap) -> Tensor:
        occasion: GraphTask | Gap = state.task or gap  # outside a pass, each read is on its own
        if occasion not in self.rerun_in or occasion is gap:
            self._rerun(occasion)
            self.rerun_in.add(occasion)
        if occasion not in gap.filling:
            raise user_error(
                CheckpointError,
                "Unpack is being triggered for a tensor that was already unpacked once.",
                fix="read `ctx.saved_tensors` only once in a backward under `checkpoint`.",
            )
        return gap.filling.pop(occasion)

    def _rerun(self, occasion: object) -> None:
        rebuilt: list[str] = []

        def fill_gap(tensor: Tensor) -> Tensor:
            tensor = tensor.detach()
            rebuilt.append(_looks_of(tensor))
            if len(rebuilt) <= len(self.gaps):
                if (gap := self.gaps[len(rebuilt) - 1]()) is not None:
                    gap.filling[occasion] = tensor
                if self.stops_early and len(rebuilt) == len(self.gaps):
                    raise _StopRecomputationError
            return tensor

        def read_filling(tensor: Tensor) -> Tensor:
            return tensor

        args = [saved.unpack(None) for saved in self.args]
        with (
            _same_random_numbers(self.rng_state),
            autocast.block(self.autocast),
            self.rerun_context,
            enable_grad(),
            suppress(_StopRecomputationError),
            saved_tensors_hooks(fill_gap, read_filling),
        ):
            self.function(*args, **self.kwargs)
        if self.finished:  # else a pass inside the block has asked, and the first run is not over
            self._check_same(rebuilt)

    def _check_same(self, rebuilt: list[str]) -> None:
        fix = "the block must do the same each time: look for state that changes between calls."
        if len(rebuilt) != len(self.gaps):
            raise user_error(
                CheckpointError,
                "A different number of tensors was saved during the original forward and "
                f"recomputation: {len(self.gaps)}, then {len(rebuilt)}.",
                fix,
            )
        for position, (reference, looks) in enumerate(zip(self.gaps, rebuilt, strict=True)):
            if self.checks and (gap := reference()) is not None and gap.looks != looks:
                raise user_error(
                    CheckpointError,
                    f"Recomputed values have different metadata than during the forward pass: "
                    f"saved tensor {position} was {gap.looks}, and now is {looks}.",
                    fix,
                )
