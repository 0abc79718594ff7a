"""`torch.nn.init`: ways to fill a layer's weights. Each works in place, outside the graph."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import xp
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.creation.factories import empty, empty_like
from teachgrad.core.operators.creation.sampling import randperm
from teachgrad.core.tensor import Tensor, wrap

if TYPE_CHECKING:
    from teachgrad.core.operators.creation.generator import Generator


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def constant_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1.0)


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0.0)


def eye_(tensor: Tensor) -> Tensor:
    _require_dims(tensor, "2", tensor.ndim == 2)
    with no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def _require_dims(tensor: Tensor, wanted: str, has_them: bool) -> None:
    if not has_them:
        raise user_error(
            ValueError,
            f"Only tensors with {wanted} dimensions are supported, not {list(tensor.shape)}.",
        )


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Filters that copy their input: the identity, for a convolution."""
    _require_dims(tensor, "3, 4, or 5", 3 <= tensor.ndim <= 5)
    if len(tensor) % groups:
        raise user_error(ValueError, f"dim 0 must be divisible by groups ({groups}).")
    middle = [size // 2 for size in tensor.shape[2:]]
    for filters in zeros_(tensor.detach()).chunk(groups):
        eye_(filters[:, :, *middle])
    return tensor


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """A random rotation, which keeps lengths. Dimensions after the first count as one."""
    _require_dims(tensor, "2 or more", tensor.ndim >= 2)
    if tensor.numel() == 0:
        return tensor
    on_host = empty(tensor.shape, dtype=tensor.dtype, device="cpu")  # the same on every device
    drawn = on_host.normal_(generator=generator).flatten(1)._array
    module, is_wide = xp(drawn), drawn.shape[0] < drawn.shape[1]
    q, r = module.linalg.qr(drawn.T if is_wide else drawn)
    q = q * module.sign(r.diagonal())  # QR's own choice of signs would favour some rotations
    with no_grad():
        return tensor.copy_(wrap(q.T if is_wide else q).reshape(tensor.shape)).mul_(gain)


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None
) -> Tensor:
    """Normal draws, with the share `sparsity` of each column set to zero."""
    _require_dims(tensor, "2", tensor.ndim == 2)
    for column in normal_(tensor.detach(), 0, std, generator).unbind(1):
        column[randperm(len(column))[: math.ceil(sparsity * len(column))]] = 0
    return tensor


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal draws, of which those outside [a, b] are drawn again."""
    if not a - 2 * std <= mean <= b + 2 * std:
        warn("mean is more than 2 std from [a, b] in nn.init.trunc_normal_.")

    def draw_normal() -> tuple[Tensor, Tensor]:
        values = empty_like(tensor).normal_(mean, std, generator=generator)
        return values, (values < a) | (values > b)

    def draw_uniform() -> tuple[Tensor, Tensor]:
        """Stay inside, and keep each value with a chance in proportion to the bell's height."""
        values = empty_like(tensor).uniform_(a, b, generator=generator)
        highest = min(max(mean, a), b)
        log_chance = 0.5 * ((highest - mean) / std) ** 2 - 0.5 * ((values - mean) / std) ** 2
        return values, empty_like(tensor).uniform_(generator=generator).log() > log_chance

    low, high = (math.erf((end - mean) / std / math.sqrt(2)) for end in (a, b))
    share_inside = (high - low) / 2
    with no_grad():
        return tensor.copy_(_until_accepted(draw_normal if share_inside > 0.3 else draw_uniform))


def _until_accepted(draw: Callable[[], tuple[Tensor, Tensor]]) -> Tensor:
    values, rejected = draw()
    while rejected.any():
        fresh, rejected_again = draw()
        values, rejected = fresh.where(rejected, values), rejected & rejected_again
    return values


# Scaled draws. The spread is chosen so that a signal keeps its variance from layer to layer:
# going forward that takes 1 / fan_in, and going backward 1 / fan_out.

_GAINS = {"linear": 1, "sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_GAINS |= {f"{kind}{n}d": 1 for kind in ("conv", "conv_transpose") for n in (1, 2, 3)}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for the variance which `nonlinearity` takes away."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, int | float):
            raise user_error(ValueError, f"negative_slope {slope!r} not a valid number.")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise user_error(
            ValueError, f"Unsupported nonlinearity {nonlinearity!r}.", fix=f"use one of {known}."
        )
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """How many inputs reach one output, and how many outputs one input reaches."""
    if tensor.ndim < 2:
        raise user_error(
            ValueError,
            "Fan in and fan out can not be computed for tensor with fewer than 2 dimensions, and "
            f"this one has shape {list(tensor.shape)}.",
            fix="use this initialiser on weights only; fill a bias with `zeros_`.",
        )
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise user_error(ValueError, f"Mode {mode!r} not supported: use 'fan_in' or 'fan_out'.")
    fan_in, fan_out = _calculate_fan_in_and_fan_out(tensor)
    return fan_in if mode.lower() == "fan_in" else fan_out


def _uniform_with_std(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    bound = math.sqrt(3) * std
    return uniform_(tensor, -bound, bound, generator)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        warn("Initializing zero-element tensors is a no-op.")
        return 0.0
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode))


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


# Older tutorials use the same names without the underscore.


def _old_name_of(fill: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def warn_and_fill(*args: Any, **kwargs: Any) -> Tensor:
        name = f"nn.init.{fill.__name__}"
        warn(f"`{name[:-1]}` is now deprecated in favor of `{name}`.", FutureWarning)
        return fill(*args, **kwargs)

    return warn_and_fill


uniform = _old_name_of(uniform_)
normal = _old_name_of(normal_)
constant = _old_name_of(constant_)
eye = _old_name_of(eye_)
orthogonal = _old_name_of(orthogonal_)
xavier_uniform = _old_name_of(xavier_uniform_)
xavier_normal = _old_name_of(xavier_normal_)
kaiming_uniform = _old_name_of(kaiming_uniform_)
kaiming_normal = _old_name_of(kaiming_normal_)
