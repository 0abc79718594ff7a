"""Checking a backward formula against the definition of a derivative: nudge, and see what moves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from teachgrad.autograd.forward_ad import dual_level, make_dual, unpack_dual
from teachgrad.autograd.function import Function
from teachgrad.core.arrays import Array, dtypes, quietly
from teachgrad.core.arrays.devices import to_host
from teachgrad.core.arrays.layout import repeats_elements
from teachgrad.core.engine.passes import grad
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.complex.parts import view_as_real
from teachgrad.core.operators.creation.factories import ones_like, tensor, zeros_like
from teachgrad.core.tensor import Tensor, wrap

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class GradcheckError(RuntimeError):
    """Backward disagrees with the function that it is meant to differentiate."""


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Compare autograd with finite differences, for each of `inputs` that requires grad.

    The whole Jacobian is always compared, which covers what `fast_mode` and `check_batched_grad`
    would. The engine gives each gradient its input's dtype, and `masked` is for sparse tensors.
    """
    if not check_forward_ad and (check_batched_forward_grad or not check_backward_ad):
        raise user_error(AssertionError, "These options need check_forward_ad to be True.")
    args = _as_tuple(inputs)
    variables = _variables_among(args)

    def evaluate() -> list[Tensor]:
        return _outputs_of(func, args)

    try:
        outputs = evaluate()
        measured = [_measured_jacobians(evaluate, outputs, x, eps) for x in variables]
        for place in range(len(variables)) if check_forward_ad else ():
            for number, jacobian in enumerate(
                _forward_jacobians(func, args, variables[place], outputs)
            ):
                if outputs[number].dtype.is_differentiable:
                    _compare(
                        measured[place][number],
                        jacobian,
                        (number, place),
                        rtol,
                        atol,
                        "forward mode",
                    )
        if not check_backward_ad:
            return True
        tracked = [output for output in outputs if output.requires_grad]
        if not tracked and any(jacobian.any() for each in measured for jacobian in each):
            raise user_error(
                GradcheckError,
                "Numerical gradient for function expected to be zero: no output requires grad, "
                "and yet one moves with the inputs.",
                fix="look for a `detach()`, `.item()` or `no_grad` that cuts the graph.",
            )
        for number, output in enumerate(outputs):
            if output.requires_grad:
                claimed = _claimed_jacobians(output, variables, nondet_tol)
                for place, jacobian in enumerate(claimed):
                    _compare(measured[place][number], jacobian, (number, place), rtol, atol)
        if tracked:
            _check_zero_gives_zero(evaluate, variables, check_undefined_grad)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck`, with its options, of the function that computes the gradients of `func`."""
    args = _as_tuple(inputs)
    if grad_outputs is None:
        outputs = _tracked(_as_tuple(func(*args)))
        grad_outputs = [_random_seed_for(each, gen_non_contig_grad_outputs) for each in outputs]

    def gradients(*args_and_seeds: Any) -> list[Tensor]:
        own, seeds = args_and_seeds[: len(args)], args_and_seeds[len(args) :]
        outputs = _tracked(_as_tuple(func(*own)))
        found = grad(outputs, _tracked(own), seeds, create_graph=True, allow_unused=True)
        return [each for each in found if each is not None]

    modes = {"check_forward_ad": check_fwd_over_rev, "check_backward_ad": check_rev_over_rev}
    return gradcheck(gradients, args + _as_tuple(grad_outputs), **modes, **options)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _as_floats(values: Tensor) -> Tensor:
    """A complex number counts as two real ones, each of which is nudged and watched alone."""
    return view_as_real(values) if values.is_complex() else values


def _outputs_of(func: Callable[..., Any], args: Sequence[Any]) -> list[Tensor]:
    return [_as_floats(each) for each in _as_tuple(func(*args)) if isinstance(each, Tensor)]


def _tracked(values: Sequence[Any]) -> list[Tensor]:
    return [each for each in values if isinstance(each, Tensor) and each.requires_grad]


def _random_seed_for(output: Tensor, scattered: bool) -> Tensor:
    dtype = dtypes.complex128 if output.is_complex() else dtypes.float64
    spaced = output.new_empty((*output.shape, 2 if scattered else 1), dtype=dtype)
    return spaced.uniform_(-1, 1)[..., 0].detach().requires_grad_()


def _variables_among(args: Sequence[Any]) -> list[Tensor]:
    variables = _tracked(args)
    if not variables:
        raise user_error(
            ValueError,
            "gradcheck expects at least one input tensor to require gradient, but none does.",
        )
    for number, variable in enumerate(variables):
        if variable.dtype.to_real() is not dtypes.float64:
            warn(
                f"Input #{number} requires gradient and is not a double precision floating point: "
                "rounding will probably swamp the nudges. Convert it with `.double()`."
            )
        if repeats_elements(variable._array):
            raise user_error(
                RuntimeError,
                f"Input #{number} has a dimension with stride 0, so no element can move alone.",
                fix="pass its `.contiguous()`.",
            )
    return variables


def _flat(values: Tensor) -> Array:
    return to_host(_as_floats(wrap(values._array))._array).astype(np.float64).ravel()


# Both kinds of Jacobian have a row for each element of the input, and a column for each of the
# output.


def _measured_jacobians(
    evaluate: Callable[[], list[Tensor]], outputs: list[Tensor], variable: Tensor, eps: float
) -> list[Array]:
    """One for each output. The nudge is in place, so `func` may reach `variable` by any route."""
    memory = _as_floats(wrap(variable._array))  # with its own version, so that no graph objects
    jacobians = [np.zeros((memory.numel(), output.numel())) for output in outputs]
    for row, index in enumerate(np.ndindex(memory.shape)):
        original = memory[index].item()
        try:
            memory[index] = original + eps
            above = [_flat(output) for output in evaluate()]
            memory[index] = original - eps
            below = [_flat(output) for output in evaluate()]
        finally:
            memory[index] = original
        for jacobian, high, low in zip(jacobians, above, below, strict=True):
            jacobian[row] = quietly(np.subtract, high, low) / (2 * eps)
    return jacobians


def _forward_jacobians(
    func: Callable[..., Any], args: Sequence[Any], variable: Tensor, outputs: list[Tensor]
) -> list[Array]:
    """One for each output. A run whose tangent is a single 1 gives a row."""
    floats = _as_floats(variable.detach())
    jacobians = [np.zeros((floats.numel(), output.numel())) for output in outputs]
    for row, index in enumerate(np.ndindex(floats.shape)):
        tangent = variable.new_zeros(variable.shape)
        _as_floats(tangent)[index] = 1
        with dual_level():
            dual = make_dual(variable, tangent)
            returned = _outputs_of(func, [dual if arg is variable else arg for arg in args])
            duals = [unpack_dual(each) for each in returned]
        for jacobian, (_, found) in zip(jacobians, duals, strict=True):
            jacobian[row] = 0 if found is None else _flat(found)
    return jacobians


def _claimed_jacobians(output: Tensor, variables: list[Tensor], nondet_tol: float) -> list[Array]:
    """One for each input. A backward pass from a single 1 gives a column; each is run twice."""
    sizes = [_as_floats(x.detach()).numel() for x in variables]
    runs = [[np.zeros((size, output.numel())) for size in sizes] for _ in range(2)]
    for jacobians in runs:
        for column, index in enumerate(np.ndindex(output.shape)):
            seed = output.new_zeros(output.shape)
            seed[index] = 1
            found = grad(output, variables, seed, retain_graph=True, allow_unused=True)
            for jacobian, each in zip(jacobians, found, strict=True):
                jacobian[:, column] = 0 if each is None else _flat(each)
    if any(
        (abs(quietly(np.subtract, a, b)) > nondet_tol).any() for a, b in zip(*runs, strict=True)
    ):
        raise user_error(
            GradcheckError,
            "Backward is not reentrant: run twice on the same graph, it gave different gradients.",
            fix="backward must not change what forward saved; for mere rounding, set `nondet_tol`.",
        )
    return runs[0]


def _compare(
    measured: Array,
    claimed: Array,
    which: tuple[int, int],
    rtol: float,
    atol: float,
    mode: str = "backward",
) -> None:
    wrong = ~quietly(np.isclose, claimed, measured, rtol, atol)
    if wrong.any():
        how = "" if mode == "backward" else f" computed with {mode}"
        row, column = np.argwhere(wrong)[0]
        raise user_error(
            GradcheckError,
            f"Jacobian{how} mismatch for output {which[0]} with respect to input {which[1]}. For "
            f"element {column} of the output and element {row} of the input, nudging gives "
            f"{measured[row, column]:.6g} and {mode} gives {claimed[row, column]:.6g}.\n"
            f"numerical:{tensor(measured)}\nanalytical:{tensor(claimed)}",
        )


class _SendsNoGradient(Function):
    @staticmethod
    def forward(ctx: Any, output: Tensor) -> Tensor:
        return output.clone()

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> None:
        return None


def _check_zero_gives_zero(
    evaluate: Callable[[], list[Tensor]], variables: list[Tensor], also_none: bool
) -> None:
    """A derivative is linear in the gradient that arrives, and None stands for zeros."""
    outputs = _tracked(evaluate())
    seeds = [zeros_like(output) for output in outputs]
    if _any_nonzero(grad(outputs, variables, seeds, retain_graph=True, allow_unused=True)):
        raise user_error(
            GradcheckError, "backward not multiplied by grad_output: 0 did not give 0."
        )
    if not also_none:
        return
    cut = [_SendsNoGradient.apply(output) for output in outputs]
    ones = [ones_like(output) for output in outputs]
    # All the outputs without a gradient; then each alone, while the others get zeros.
    trials = [(cut, ones)] + [
        ([*outputs[:at], cut[at], *outputs[at + 1 :]], seeds) for at in range(len(outputs))
    ]
    for roots, given in trials:
        try:
            found = grad(roots, variables, given, retain_graph=True, allow_unused=True)
        except RuntimeError as error:
            raise _undefined_grads_error() from error
        if _any_nonzero(found):
            raise _undefined_grads_error()


def _any_nonzero(grads: Sequence[Tensor | None]) -> bool:
    return any(each is not None and _flat(each).any() for each in grads)


def _undefined_grads_error() -> GradcheckError:
    return user_error(
        GradcheckError,
        "Expected backward function to handle undefined output grads: given None, it must return "
        "None or zeros.",
        fix="handle None in backward, or pass `check_undefined_grad=False`.",
    )
