"""Adam's forerunners, which divide each element's step by the size of its past gradients."""

from __future__ import annotations

from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import zeros, zeros_like
from teachgrad.core.tensor import Tensor
from teachgrad.optim._first_order import FirstOrderOptimizer, average_squares_
from teachgrad.optim.optimizer import Group, Params


class Adagrad(FirstOrderOptimizer):
    """Divides by the root of the sum of all squared gradients, so that steps only ever shrink."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lr_decay=lr_decay,
            eps=eps,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            fused=fused,
        )

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        for param in param_group["params"]:
            start = zeros_like(param).fill_(self.defaults["initial_accumulator_value"])
            self.state[param].update(step=zeros((), device="cpu"), sum=start)

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        state = self._advance(param, "sum")
        lr = float(group["lr"]) / (1 + (float(state["step"]) - 1) * group["lr_decay"])
        total = state["sum"].addcmul_(grad, grad)
        param.addcdiv_(grad, total.sqrt() + group["eps"], value=-lr)


class RMSprop(FirstOrderOptimizer):
    """Divides by the root of a running mean square, so that old gradients are forgotten."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        lr, alpha, momentum = float(group["lr"]), group["alpha"], group["momentum"]
        extra = ["momentum_buffer"] * (momentum > 0) + ["grad_avg"] * group["centered"]
        state = self._advance(param, "square_avg", *extra)
        square = average_squares_(state["square_avg"], grad, alpha)
        if group["centered"]:  # the variance, in place of the mean square
            mean = state["grad_avg"].lerp_(grad, 1 - alpha)
            square = square - mean * mean
        scale = square.sqrt() + group["eps"]
        if momentum > 0:
            param.add_(state["momentum_buffer"].mul_(momentum).addcdiv_(grad, scale), alpha=-lr)
        else:
            param.addcdiv_(grad, scale, value=-lr)


class Adadelta(FirstOrderOptimizer):
    """RMSprop that also multiplies by the size of its past steps, and so needs no tuned `lr`."""

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 <= rho <= 1:
            raise user_error(ValueError, f"Invalid rho value: {rho}. It must be in [0, 1].")
        super().__init__(
            params,
            lr=lr,
            rho=rho,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            capturable=capturable,
            foreach=foreach,
            differentiable=differentiable,
        )

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        rho, eps = group["rho"], group["eps"]
        state = self._advance(param, "square_avg", "acc_delta")
        square = average_squares_(state["square_avg"], grad, rho)
        delta = (state["acc_delta"] + eps).sqrt() / (square + eps).sqrt() * grad
        average_squares_(state["acc_delta"], delta, rho)
        param.add_(delta, alpha=-float(group["lr"]))
