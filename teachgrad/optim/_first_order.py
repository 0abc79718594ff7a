"""What SGD, Adam and their kin share: each moves one parameter at a time, by its own gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from teachgrad.core.engine.modes import enable_grad, no_grad
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.complex.parts import view_as_complex, view_as_real
from teachgrad.core.operators.creation.factories import zeros, zeros_like
from teachgrad.core.tensor import Tensor
from teachgrad.optim.optimizer import Group, Optimizer, Params, State

_NEVER_NEGATIVE = {
    "lr": "learning rate",
    "eps": "epsilon value",
    "momentum": "momentum value",
    "weight_decay": "weight_decay value",
    "alpha": "alpha value",
    "lr_decay": "lr_decay value",
    "initial_accumulator_value": "initial_accumulator_value value",
}


def check_settings(settings: dict[str, Any]) -> None:
    for name, description in _NEVER_NEGATIVE.items():
        if name in settings and not settings[name] >= 0:
            raise user_error(
                ValueError, f"Invalid {description}: {settings[name]}. It must be 0 or more."
            )
    for name in ("differentiable", "capturable"):
        if settings.get(name):
            raise unsupported(f"optimizers with {name}=True")


class FirstOrderOptimizer(Optimizer):
    """A subclass writes `_update`.

    The settings `foreach` and `fused` choose between PyTorch's kernels for one and the same
    update. They are kept, so that state dicts match, and teachgrad has a single kernel.
    """

    def __init__(self, params: Params, **defaults: Any) -> None:
        check_settings(defaults)
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A checkpoint from an older PyTorch lacks the settings that were added since."""
        super().__setstate__(state)
        for group in self.param_groups:
            group.update(self.defaults | group)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Move each parameter that has a gradient. A closure runs first, and gives the result."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        with no_grad():
            for group in self.param_groups:
                for param in group["params"]:
                    if param._grad is not None:
                        is_complex = param._array.dtype.kind == "c"
                        update = self._update_complex if is_complex else self._update
                        update(param, _with_decay(param, param._grad, group), group)
        return loss

    def _update_complex(self, param: Tensor, grad: Tensor, group: Group) -> None:
        """The real and the imaginary part are two parameters, each with averages of its own."""
        pairs = view_as_real(param)
        self.state[pairs] = {
            name: view_as_real(value) if isinstance(value, Tensor) and value.is_complex() else value
            for name, value in self.state.get(param, {}).items()
        }
        try:
            self._update(pairs, view_as_real(grad), group)
        finally:
            for name, value in self.state.pop(pairs).items():
                is_buffer = isinstance(value, Tensor) and value.shape == pairs.shape
                self.state[param][name] = view_as_complex(value) if is_buffer else value

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        raise NotImplementedError

    def _advance(self, param: Tensor, *buffers: str) -> State:
        """The parameter's state with one more step counted. The `buffers` start as zeros."""
        state = self.state[param]
        if "step" not in state:
            state["step"] = zeros((), device="cpu")  # so that reading it never waits for a GPU
        for name in buffers:
            if name not in state:
                state[name] = zeros_like(param)
        state["step"] += 1
        return state


def _with_decay(param: Tensor, grad: Tensor, group: Group) -> Tensor:
    """The gradient to descend. Decay is added to it, or if decoupled shrinks `param` itself."""
    if group["maximize"]:
        grad = -grad
    if group["weight_decay"] == 0:
        return grad
    if group.get("decoupled_weight_decay"):
        param.mul_(1 - group["lr"] * group["weight_decay"])
        return grad
    return grad.add(param, alpha=group["weight_decay"])


def average_squares_(average: Tensor, values: Tensor, decay: float) -> Tensor:
    """Move a running average of squares towards `values ** 2`."""
    return average.mul_(decay).addcmul_(values, values, value=1 - decay)
