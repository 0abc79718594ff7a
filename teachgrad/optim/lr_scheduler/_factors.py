"""Schedules that multiply the learning rate by a factor."""

from __future__ import annotations

import types
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from teachgrad.core.errors import user_error
from teachgrad.optim.lr_scheduler._base import LRScheduler, per_group
from teachgrad.optim.optimizer import Optimizer, StateDict

Schedule: TypeAlias = Callable[[int], float]


class _Scaling(LRScheduler):
    """Scales whatever rate it finds, so that several schedulers can act on one optimizer."""

    def _change(self, epoch: int) -> float:
        """The factor from the epoch before to this one."""
        raise NotImplementedError

    def _overall(self, epoch: int) -> float:
        """The factor from the start: the product of all changes so far."""
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        self._warn_outside_step()
        change = self._change(self.last_epoch)
        return [rate if change == 1 else rate * change for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [rate * self._overall(self.last_epoch) for rate in self.base_lrs]


class StepLR(_Scaling):
    """Multiplies by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: int) -> float:
        return self.gamma if epoch and epoch % self.step_size == 0 else 1

    def _overall(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class MultiStepLR(_Scaling):
    """Multiplies by `gamma` at each of the epochs in `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)

    def _overall(self, epoch: int) -> float:
        return self.gamma ** sum(times for at, times in self.milestones.items() if at <= epoch)


class ExponentialLR(_Scaling):
    """Multiplies by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: int) -> float:
        return 1 if self._is_initial else self.gamma

    def _overall(self, epoch: int) -> float:
        return self.gamma**epoch


def _check_fraction(name: str, factor: float) -> None:
    if not 0 <= factor <= 1:
        raise user_error(ValueError, f"{name} is expected to be between 0 and 1, not {factor}.")


class ConstantLR(_Scaling):
    """Holds the rate down by `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        _check_fraction("factor", factor)
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: int) -> float:
        if epoch == 0:
            return self.factor
        return 1 / self.factor if epoch == self.total_iters else 1

    def _overall(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


class LinearLR(_Scaling):
    """Goes in a straight line from one factor to another: the usual warm-up."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        _check_fraction("start_factor", start_factor)
        _check_fraction("end_factor", end_factor)
        if start_factor == 0:
            raise user_error(ValueError, "start_factor must be above 0: a zero rate stays zero.")
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: int) -> float:
        if epoch == 0:
            return self.start_factor
        if self._is_initial or epoch > self.total_iters:
            return 1
        rise = self.end_factor - self.start_factor
        return 1 + rise / (self.total_iters * self.start_factor + (epoch - 1) * rise)

    def _overall(self, epoch: int) -> float:
        rise = self.end_factor - self.start_factor
        return self.start_factor + rise * min(epoch, self.total_iters) / self.total_iters


class PolynomialLR(_Scaling):
    """Falls to zero over `total_iters` epochs, as a power of the share of them that is left."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _left(self, epoch: int) -> float:
        return max(1 - epoch / self.total_iters, 0.0)

    def _change(self, epoch: int) -> float:
        if self._is_initial or epoch > self.total_iters:
            return 1
        return float((self._left(epoch) / self._left(epoch - 1)) ** self.power)

    def _overall(self, epoch: int) -> float:
        return float(self._left(epoch) ** self.power)


class _ByFunction(LRScheduler):
    """Asks the user's function for the factor."""

    def __init__(
        self, optimizer: Optimizer, lr_lambda: Schedule | Sequence[Schedule], last_epoch: int = -1
    ) -> None:
        self.lr_lambdas: list[Schedule] = per_group("lr_lambda", lr_lambda, optimizer)
        if not all(map(callable, self.lr_lambdas)):
            raise user_error(TypeError, f"lr_lambda should be a function, not {lr_lambda!r}.")
        super().__init__(optimizer, last_epoch)

    def _scaled(self, rates: list[float]) -> list[float]:
        self._warn_outside_step()
        pairs = zip(rates, self.lr_lambdas, strict=True)
        return [rate * schedule(self.last_epoch) for rate, schedule in pairs]

    def state_dict(self) -> StateDict:
        """Code is not saved. The attributes of a callable object are."""
        attributes = [
            None if isinstance(each, types.FunctionType) else dict(vars(each))
            for each in self.lr_lambdas
        ]
        saved = super().state_dict()
        del saved["lr_lambdas"]
        return saved | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: StateDict) -> None:
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for schedule, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            vars(schedule).update(attributes or {})


class LambdaLR(_ByFunction):
    """The first rate times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[float]:
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    """The rate of the epoch before times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[float]:
        return self._rates() if self._is_initial else self._scaled(self._rates())
