"""L-BFGS: Newton's method, with the curvature guessed from recent changes of the gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from teachgrad.core.engine.modes import enable_grad, no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.complex.parts import view_as_real
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.tensor import Tensor
from teachgrad.optim._first_order import check_settings
from teachgrad.optim._line_search import Scalar, Trial, WolfeSearch
from teachgrad.optim.optimizer import Optimizer, Params, State


class LBFGS(Optimizer):
    """Treats all parameters as one vector. One `step` is up to `max_iter` moves.

    The state has PyTorch's names: `d` and `t` are the last direction and step length, `old_stps`
    the recent moves, `old_dirs` the changes of gradient that they made, and `ro` 1 over each pair's
    dot product.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        check_settings(defaults)
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise user_error(ValueError, "LBFGS doesn't support per-parameter options (groups).")

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """`closure` clears the gradients, runs forward and backward, and returns the loss."""
        if not callable(closure):
            raise user_error(
                TypeError,
                "LBFGS.step() is missing its argument 'closure': it evaluates the loss many times.",
                fix="pass a function that calls `zero_grad` and `backward` and returns the loss.",
            )
        closure = enable_grad()(closure)
        first_loss = closure()
        with no_grad():
            self._descend(closure, float(first_loss))
        return first_loss

    def _descend(self, closure: Callable[[], Any], loss: float) -> None:
        group, state = self.param_groups[0], self.state[self._parameters()[0]]
        state["func_evals"] = state.get("func_evals", 0) + 1
        state.setdefault("n_iter", 0)
        last_eval = state["func_evals"] - 1 + group["max_eval"]
        grad, least = self._flat_grad(), group["tolerance_change"]
        for moves_left in reversed(range(group["max_iter"])):
            if _largest(grad) <= group["tolerance_grad"]:
                return
            self._plan(state, grad, loss)
            direction = state["d"]
            start = Trial(0, loss, grad, grad.dot(direction))
            if start.slope > -least:
                return
            if group["line_search_fn"] is not None:
                budget = last_eval - state["func_evals"]
                state["t"], loss, grad, _ = self._search(closure, state, start, budget)
            self._move(state["t"], direction)
            if group["line_search_fn"] is None and moves_left:
                loss, grad = float(closure()), self._flat_grad()
                state["func_evals"] += 1
            stalled = _largest(direction * state["t"]) <= least or abs(loss - start.loss) < least
            if stalled or state["func_evals"] >= last_eval:
                return

    def _plan(self, state: State, grad: Tensor, loss: float) -> None:
        """Choose the direction `d`, and a first guess `t` at how far to go."""
        group = self.param_groups[0]
        state["n_iter"] += 1
        if state["n_iter"] == 1:  # nothing is known of the curvature yet, so tread carefully
            state.update(d=-grad, t=min(1.0, 1 / grad.abs().sum()) * group["lr"])
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
        else:
            _remember(state, grad - state["prev_flat_grad"], group["history_size"])
            state.update(d=_newton_direction(state, grad), t=group["lr"])
        state.update(prev_flat_grad=grad, prev_loss=loss)

    def _search(self, closure: Callable[[], Any], state: State, start: Trial, budget: int) -> Trial:
        if self.param_groups[0]["line_search_fn"] != "strong_wolfe":
            raise user_error(RuntimeError, "only 'strong_wolfe' is supported as line_search_fn.")
        direction = state["d"]
        origin = [(param, param.clone()) for param in self._parameters()]

        def measure(step: Scalar) -> Trial:
            self._move(step, direction)
            loss, grad = float(closure()), self._flat_grad()
            for param, value in origin:
                param.copy_(value)
            return Trial(step, loss, grad, grad.dot(direction))

        search = WolfeSearch(measure, start, budget)
        best = search.run(state["t"], _largest(direction))
        state["func_evals"] += search.trials
        return best

    def _flat_grad(self) -> Tensor:
        grads = [zeros_like(p) if p._grad is None else p._grad for p in self._parameters()]
        grads = [_as_floats(grad) for grad in grads]
        return cat([grad.reshape(-1) for grad in grads])

    def _move(self, step: Scalar, direction: Tensor) -> None:
        params = [_as_floats(param) for param in self._parameters()]
        for param, part in zip(params, direction.split([p.numel() for p in params]), strict=True):
            param.add_(part.view_as(param), alpha=float(step))


def _as_floats(tensor: Tensor) -> Tensor:
    return view_as_real(tensor) if tensor.is_complex() else tensor


def _largest(vector: Tensor) -> Scalar:
    return vector.abs().max()


def _remember(state: State, grad_change: Tensor, history_size: int) -> None:
    move = state["d"] * state["t"]
    curvature = grad_change.dot(move)
    if curvature > 1e-10:  # where the loss curves downward, Newton's method would head uphill
        for name, newest in ("old_dirs", grad_change), ("old_stps", move), ("ro", 1 / curvature):
            state[name] = [*state[name], newest][-history_size:]
        state["H_diag"] = curvature / grad_change.dot(grad_change)


def _newton_direction(state: State, grad: Tensor) -> Tensor:
    """Minus the gradient times the guessed inverse Hessian, without ever making that matrix."""
    history = list(zip(state["old_stps"], state["old_dirs"], state["ro"], strict=True))
    direction, shares = -grad, []
    for move, grad_change, scale in reversed(history):
        shares.append(move.dot(direction) * scale)
        direction.sub_(grad_change, alpha=float(shares[-1]))
    direction.mul_(state["H_diag"])
    for move, grad_change, scale in history:
        direction.add_(move, alpha=float(shares.pop() - grad_change.dot(direction) * scale))
    return direction
