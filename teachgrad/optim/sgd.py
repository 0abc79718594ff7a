"""Stochastic gradient descent."""

from __future__ import annotations

from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.optim._first_order import FirstOrderOptimizer
from teachgrad.optim.optimizer import Group, Params


class SGD(FirstOrderOptimizer):
    """Steps against the gradient or, with momentum, against a fading sum of past gradients."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise user_error(ValueError, "Nesterov momentum requires a momentum and no dampening.")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            maximize=maximize,
            foreach=foreach,
            differentiable=differentiable,
            fused=fused,
        )

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        if momentum := group["momentum"]:
            velocity = self.state[param].get("momentum_buffer")
            if velocity is None:
                velocity = self.state[param]["momentum_buffer"] = grad.clone()
            else:
                velocity.mul_(momentum).add_(grad, alpha=1 - group["dampening"])
            grad = grad.add(velocity, alpha=momentum) if group["nesterov"] else velocity
        param.add_(grad, alpha=-float(group["lr"]))
