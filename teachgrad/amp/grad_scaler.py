"""Loss scaling: float16 rounds a gradient below about 3e-8 to zero, so backward runs scaled up.

scaler.scale(loss).backward()   # every gradient comes out `scale` times too large
scaler.step(optimizer)          # divide them again, and step unless one has overflowed
scaler.update()                 # halve the scale after an overflow; double it after many steps
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import dtypes, gpu
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.copies.joining import stack
from teachgrad.core.operators.creation.factories import tensor
from teachgrad.core.tensor import Tensor

if TYPE_CHECKING:
    from teachgrad.optim import Optimizer


class GradScaler:
    """Looks for the largest scale at which no gradient overflows."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not gpu.survey()[0]:
            warn("GradScaler is enabled, but CUDA is not available. Disabling it.")
            enabled = False
        if enabled and not backoff_factor < 1 < growth_factor:
            raise user_error(
                AssertionError, "The growth factor must be > 1.0, and the backoff factor < 1.0."
            )
        self._enabled = enabled
        self._scale = _as_float32(init_scale)
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        self._growth_tracker = 0  # steps since the last overflow, or the last growth
        # Since the last `update`, by the optimizer's id:
        self._overflowed: dict[int, bool] = {}
        self._stepped: set[int] = set()

    def scale(self, outputs: Any) -> Any:
        """Multiply a tensor, or each of several, by the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            return outputs * self._scale.to(outputs.device)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise user_error(ValueError, "outputs must be a Tensor or an iterable of Tensors.")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    def unscale_(self, optimizer: "Optimizer") -> None:
        """Give the optimizer's gradients their true size, so that they can be clipped or read."""
        if not self._enabled:
            return
        if id(optimizer) in self._overflowed:
            earlier = "step()" if id(optimizer) in self._stepped else "unscale_()"
            raise user_error(
                RuntimeError,
                f"{earlier} has already been called on this optimizer since the last update(), "
                "and its gradients would be divided twice.",
            )
        params = [param for group in optimizer.param_groups for param in group["params"]]
        grads = [param.grad for param in params if param.grad is not None]
        if any(grad.dtype is dtypes.float16 for grad in grads):
            raise user_error(
                ValueError,
                "Attempting to unscale FP16 gradients, which would lose what scaling has saved.",
                fix="keep the parameters in float32, and leave the casts to `autocast`.",
            )
        if not grads:
            return
        with no_grad():
            finite = [grad.isfinite().all().to(grads[0].device) for grad in grads]
            self._overflowed[id(optimizer)] = not stack(finite).all()
            inverse = self._scale.double().reciprocal().float().item()
            for grad in grads:
                grad.mul_(inverse)

    def step(self, optimizer: "Optimizer", *args: Any, **keywords: Any) -> Any:
        """`optimizer.step()`, which is skipped if a gradient is infinite or NaN."""
        if not self._enabled:
            return optimizer.step(*args, **keywords)
        if "closure" in keywords:
            raise user_error(RuntimeError, "Closure use is not supported if GradScaler is enabled.")
        if id(optimizer) in self._stepped:
            raise user_error(
                RuntimeError, "step() has already been called since the last update()."
            )
        if id(optimizer) not in self._overflowed:
            self.unscale_(optimizer)
        self._require_checks(id(optimizer) in self._overflowed)
        result = None if self._overflowed[id(optimizer)] else optimizer.step(*args, **keywords)
        self._stepped.add(id(optimizer))
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Choose the scale for the next iteration."""
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = _as_float32(new_scale)
        elif any(self._overflowed.values()):
            self._scale, self._growth_tracker = self._scale * self._backoff_factor, 0
        else:
            self._require_checks(bool(self._overflowed))
            self._growth_tracker += 1
            if self._growth_tracker == self._growth_interval:
                grown = self._scale * self._growth_factor
                self._scale, self._growth_tracker = grown if grown.isfinite() else self._scale, 0
        self._overflowed, self._stepped = {}, set()

    @staticmethod
    def _require_checks(were_made: bool) -> None:
        if not were_made:
            raise user_error(
                AssertionError,
                "No inf checks were recorded: the scaler has seen no gradient since `update`.",
                fix="call `scaler.scale(loss).backward()`, `scaler.step(optimizer)` and "
                "`scaler.update()`, in this order.",
            )

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        return float(self._scale) if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        if not self._enabled:
            return {}
        return {
            "scale": self.get_scale(),
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": self._growth_tracker,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not self._enabled:
            return
        if not state_dict:
            raise user_error(
                RuntimeError, "The source state dict is empty: it is that of a disabled GradScaler."
            )
        self._scale = _as_float32(state_dict["scale"])
        self._growth_factor = state_dict["growth_factor"]
        self._backoff_factor = state_dict["backoff_factor"]
        self._growth_interval = state_dict["growth_interval"]
        self._growth_tracker = state_dict["_growth_tracker"]


def _as_float32(scale: float | Tensor) -> Tensor:
    """It stays on the host, where `update` reads it."""
    return tensor(float(scale), dtype=dtypes.float32, device="cpu")
