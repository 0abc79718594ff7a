"""Pruning by a forward pre-hook, which sets `NAME = NAME_mask * NAME_orig` before each call."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

from teachgrad.core.engine.hooks import RemovableHandle
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import ones_like
from teachgrad.core.operators.creation.sampling import rand, rand_like
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.module import Module


def hook_for(module: Module, name: str) -> BasePruningMethod | None:
    hooks = module._forward_pre_hooks.values()
    found = (h for h in hooks if isinstance(h, BasePruningMethod) and h._tensor_name == name)
    return next(found, None)


class BasePruningMethod:
    """The hook. A subclass writes `compute_mask`, and says in `PRUNING_TYPE` what that is given.

    When a tensor is pruned again, an "unstructured" method sees the entries that are left, a
    "structured" one the channels that are left, and a "global" one the whole tensor.
    """

    PRUNING_TYPE: str
    _tensor_name: str
    _handle: RemovableHandle

    def __call__(self, module: Module, inputs: tuple[Any, ...]) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        raise user_error(TypeError, f"{type(self).__name__} must implement `compute_mask`.")

    def apply_mask(self, module: Module) -> Tensor:
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        return mask.to(original.dtype) * original

    @classmethod
    def apply(
        cls,
        module: Module,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> BasePruningMethod:
        """Prune `module.NAME`, on top of any earlier pruning. `args` are those of the class."""
        method, earlier, tensor = (
            cls(*args, **kwargs),
            hook_for(module, name),
            getattr(module, name),
        )
        method._tensor_name = name
        if earlier is None:
            mask = ones_like(tensor)
        else:
            mask = getattr(module, f"{name}_mask").detach().contiguous().clone()
            before = earlier if isinstance(earlier, PruningContainer) else [earlier]
            method = PruningContainer(*before, method)
        mask = method.compute_mask(_scores(tensor, importance_scores), default_mask=mask)
        # Only now, when nothing more can fail, is the module changed.
        if earlier is None:
            module.register_parameter(f"{name}_orig", tensor)
            delattr(module, name)
        else:
            earlier._handle.remove()
        module.register_buffer(f"{name}_mask", mask)
        method(module, ())
        method._handle = module.register_forward_pre_hook(method)
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of a tensor that belongs to no module."""
        mask = ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), default_mask=mask)

    def remove(self, module: Module) -> None:
        """Make the tensor a parameter again, with zeros where it was pruned."""
        name = self._tensor_name
        original = getattr(module, f"{name}_orig")
        original.data = self.apply_mask(module).data
        for suffix in "", "_orig", "_mask":
            delattr(module, name + suffix)
        setattr(module, name, original)


def _scores(tensor: Tensor, importance_scores: Tensor | None) -> Tensor:
    if importance_scores is not None and importance_scores.shape != tensor.shape:
        raise user_error(
            AssertionError,
            f"importance_scores should have the same shape as the tensor, {tensor.shape}.",
        )
    return tensor if importance_scores is None else importance_scores


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor so far. The last works on what the others left."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise user_error(TypeError, f"{type(method)} is not a BasePruningMethod subclass.")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise user_error(ValueError, f"Can only add methods that prune '{self._tensor_name}'.")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, index: int) -> BasePruningMethod:
        return self._pruning_methods[index]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        method: Any = self[-1]
        mask = default_mask.to(t.dtype)
        left: Any = ...
        if method.PRUNING_TYPE == "unstructured":
            left = mask == 1
        elif method.PRUNING_TYPE == "structured":
            channels = _channels(mask, method.dim).any(1)
            left = (*[slice(None)] * (method.dim % t.ndim), channels)
        elif method.PRUNING_TYPE != "global":
            raise user_error(ValueError, f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE!r}.")
        mask[left] = method.compute_mask(t[left], default_mask=mask[left].clone()).to(mask.dtype)
        return mask


def _channels(t: Tensor, dim: int) -> Tensor:
    """A row for each slice along `dim`."""
    if t.ndim < 2:
        raise user_error(
            ValueError, "Structured pruning can only be applied to multidimensional tensors."
        )
    return t.detach().movedim(dim, 0).flatten(1)


class Identity(BasePruningMethod):
    """Adds the mask and the hook, and prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise user_error(AssertionError, f"The mask must have the shape {default_mask.shape}.")
        return default_mask * self.mask.to(default_mask.dtype)


class _ByAmount(BasePruningMethod):
    """Prunes the units that rank lowest. `amount` is their number, or a fraction if a float."""

    amount: Any
    dim = 0  # along which the units lie. Unstructured, they are the entries in one row

    def __init__(self, amount: float) -> None:
        if not isinstance(amount, Real):
            raise user_error(TypeError, f"Invalid type for amount: {amount!r} is no number.")
        if amount < 0 or (amount > 1 and not isinstance(amount, Integral)):
            raise user_error(ValueError, f"amount={amount} should be a count, or from 0.0 to 1.0.")
        self.amount = amount

    def _count(self, units: int) -> int:
        count = (
            int(self.amount) if isinstance(self.amount, Integral) else round(self.amount * units)
        )
        if count > units:
            raise user_error(
                ValueError, f"amount={count} is more than the {units} there are to prune."
            )
        return count

    def _ranks(self, t: Tensor) -> Tensor:
        raise NotImplementedError

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        is_structured = self.PRUNING_TYPE == "structured"
        units = _channels(t, self.dim) if is_structured else t.detach().flatten()
        mask = default_mask.contiguous().clone()
        if count := self._count(len(units)):
            lowest = self._ranks(units).topk(count, largest=False).indices
            target = mask if is_structured else mask.view(-1)
            target.index_fill_(self.dim, lowest.to(mask.device), 0)
        return mask


class RandomUnstructured(_ByAmount):
    PRUNING_TYPE = "unstructured"

    def _ranks(self, t: Tensor) -> Tensor:
        return -rand_like(t)


class L1Unstructured(_ByAmount):
    """Prunes the entries that are closest to zero."""

    PRUNING_TYPE = "unstructured"

    def _ranks(self, t: Tensor) -> Tensor:
        return t.abs()


class RandomStructured(_ByAmount):
    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def _ranks(self, t: Tensor) -> Tensor:
        return rand(len(t))


class LnStructured(_ByAmount):
    """Prunes the channels along `dim` that have the smallest `n`-norm."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        super().__init__(amount)
        self.n, self.dim = n, dim

    def _ranks(self, t: Tensor) -> Tensor:
        return t.norm(self.n, 1)
