"""Adam and AdamW."""

from __future__ import annotations

import math
from typing import Any

from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.optim._first_order import FirstOrderOptimizer, average_squares_
from teachgrad.optim.optimizer import Group, Params


class Adam(FirstOrderOptimizer):
    """Steps by the running mean of the gradient over the root of its running mean square."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        for index, beta in enumerate(betas):
            if not 0 <= beta < 1:
                raise user_error(
                    ValueError,
                    f"Invalid beta parameter at index {index}: {beta}. It must be in [0, 1).",
                )
        if not any(all(isinstance(beta, kind) for beta in betas) for kind in (float, Tensor)):
            raise user_error(
                ValueError,
                f"betas must be either both floats or both Tensors, not {betas}.",
                fix="write a zero as `0.0`.",
            )
        super().__init__(
            params,
            lr=lr,
            betas=tuple(betas),
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        beta1, beta2 = map(float, group["betas"])
        extra = ["max_exp_avg_sq"] if group["amsgrad"] else []
        state = self._advance(param, "exp_avg", "exp_avg_sq", *extra)
        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        square = average_squares_(state["exp_avg_sq"], grad, beta2)
        if group["amsgrad"]:
            square = state["max_exp_avg_sq"].copy_(square.maximum(state["max_exp_avg_sq"]))

        # Both averages started from zero, so they fall short by these factors.
        step = float(state["step"])
        mean_bias, square_bias = 1 - beta1**step, 1 - beta2**step
        scale = square.sqrt() / math.sqrt(square_bias) + group["eps"]
        param.addcdiv_(mean, scale, value=-float(group["lr"]) / mean_bias)


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, and stays out of the averages."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Loading the state of an `Adam` does not make it one."""
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True
