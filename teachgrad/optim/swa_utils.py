"""`torch.optim.swa_utils`: a running average of a model's weights, plain or exponential."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from teachgrad.core.arrays.devices import Device
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import tensor
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.batchnorm import _BatchNorm
from teachgrad.nn.modules.module import Module
from teachgrad.optim.lr_scheduler._base import LRScheduler, per_group
from teachgrad.optim.optimizer import Optimizer

Average = Callable[[Tensor, Tensor, Any], Tensor]  # (average, new value, count) -> new average
MultiAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]  # lists, in place


def get_swa_avg_fn() -> Average:
    return lambda average, new, count: average + (new - average) / (count + 1)


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    if not 0 <= decay <= 1:
        raise user_error(ValueError, f"Invalid decay value {decay}: it must be from 0 to 1.")
    return lambda average, new, count: decay * average + (1 - decay) * new


def _for_lists(avg_fn: Average) -> MultiAverage:
    def update(averages: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
        with no_grad():
            for average, new in zip(averages, values, strict=True):
                average.copy_(avg_fn(average, new, count))

    return update


def get_swa_multi_avg_fn() -> MultiAverage:
    return _for_lists(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> MultiAverage:
    return _for_lists(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model`, into which `update_parameters` averages the model's present weights."""

    def __init__(
        self,
        model: Module,
        device: Device = None,
        avg_fn: Average | None = None,
        multi_avg_fn: MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise user_error(AssertionError, "Only one of avg_fn and multi_avg_fn can be provided.")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _averaged_in(self, model: Module) -> list[Tensor]:
        buffers = model.buffers() if self.use_buffers else ()
        return [each.detach() for each in (*model.parameters(), *buffers)]

    def update_parameters(self, model: Module) -> None:
        update = self.multi_avg_fn or _for_lists(self.avg_fn or get_swa_avg_fn())
        averages, values = self._averaged_in(self.module), self._averaged_in(model)
        values = [new.to(own.device) for own, new in zip(averages, values, strict=True)]
        if self.n_averaged == 0:
            update = _for_lists(lambda average, new, count: new)
        update(averages, values, self.n_averaged)
        if not self.use_buffers:  # then they follow the model's
            for own, new in zip(self.module.buffers(), model.buffers(), strict=False):
                own.detach().copy_(new.detach())
        self.n_averaged += 1


def update_bn(loader: Iterable[Any], model: Module, device: Device = None) -> None:
    """Estimate the statistics of every batch norm afresh, as a plain mean over `loader`."""
    momenta = {each: each.momentum for each in model.modules() if isinstance(each, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    model.train()
    with no_grad():
        for batch in loader:
            input = batch[0] if isinstance(batch, list | tuple) else batch
            model(input if device is None else input.to(device))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
    model.train(was_training)


class SWALR(LRScheduler):
    """Moves the rate to `swa_lr` over `anneal_epochs`, and keeps it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        rates = per_group("swa_lr", swa_lr, optimizer)
        if anneal_strategy not in ("cos", "linear"):
            raise user_error(
                ValueError, f"anneal_strategy is 'cos' or 'linear', not {anneal_strategy!r}."
            )
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise user_error(ValueError, f"anneal_epochs must be 0 or more, not {anneal_epochs!r}.")
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["swa_lr"] = rate
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _remaining(self, step: int) -> float:
        """How much of the way to `swa_lr` is left after `step` epochs."""
        done = min(max(step / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return (1 + math.cos(math.pi * done)) / 2 if self._anneal_strategy == "cos" else 1 - done

    def get_lr(self) -> list[float]:
        self._warn_outside_step()
        now, before = self._remaining(self._step_count - 1), self._remaining(self._step_count - 2)
        shrink = now / before if now else 0
        pairs = zip(self._rates(), self._rates("swa_lr"), strict=True)
        return [goal + (rate - goal) * shrink for rate, goal in pairs]
