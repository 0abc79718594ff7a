"""Making what a custom Function's `forward` returned the outputs of its node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import observer
from teachgrad.core.engine.node import attach, specs_of
from teachgrad.core.engine.saved import SavedTensor
from teachgrad.core.engine.versions import count_write
from teachgrad.core.engine.views import Restriction, check_writable, mark_as_view, rebase
from teachgrad.core.errors import user_error, warn
from teachgrad.core.overrides import overriders_among
from teachgrad.core.tensor import Tensor, wrap

if TYPE_CHECKING:
    from teachgrad.autograd.context import FunctionCtx


def _among(tensor: object, tensors: Sequence[object]) -> bool:
    for each in tensors:  # noqa: SIM110 (a plain `in` would compare the elements)
        if each is tensor:
            return True
    return False


def set_outputs(ctx: FunctionCtx, inputs: list[Tensor], raw: tuple[Any, ...]) -> tuple[Any, ...]:
    """Make what `forward` returned the outputs of `ctx`, and save what it asked to."""
    excluded, dirty = ctx.non_differentiable, ctx.dirty_tensors
    zeros_specs, specs = [], []
    for out in raw:
        spec = specs_of(out)[0] if isinstance(out, Tensor) else None
        is_float = spec is not None and spec.array_type.kind not in "biu"
        has_gradient = is_float and not (excluded and _among(out, excluded))
        zeros_specs.append(spec)
        specs.append(spec if has_gradient and ctx.next_functions else None)
    ctx._zeros_specs, ctx._specs = zeros_specs, tuple(specs)
    if dirty:
        _check_dirty(ctx, inputs, raw)
    is_one_of_many = len(specs) - specs.count(None) > 1
    restriction = Restriction.MULTIPLE_VIEWS if is_one_of_many else Restriction.CUSTOM_FUNCTION

    outputs, written = list(raw), []
    for output_nr, out in enumerate(raw):
        if not isinstance(out, Tensor):
            continue
        is_input, is_dirty = _among(out, inputs), bool(dirty) and _among(out, dirty)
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
    if ctx.to_save or dirty or excluded:
        ctx.to_save = ctx.dirty_tensors = ctx.non_differentiable = ()
    return tuple(outputs)


def _own_tensor(out: Tensor, is_input: bool, is_dirty: bool, tracked: bool) -> Tensor:
    """An input that is handed back must keep its own history, so a stand-in is returned."""
    if not tracked and out.requires_grad and (is_input or out._view is None):
        return wrap(out._array, out)
    if is_input and not is_dirty:
        view = mark_as_view(wrap(out._array.view()), out)  # `mark-dirty`
        if type(out) is not Tensor and overriders_among([out]):
            view.__class__ = type(out)
        return view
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
