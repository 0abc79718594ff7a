"""Layers that learn their input's size from the first batch, by a hook that then removes itself."""

from __future__ import annotations

from typing import Any, ClassVar

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.batchnorm import BatchNorm1d, BatchNorm2d
from teachgrad.nn.modules.conv import Conv1d, Conv2d
from teachgrad.nn.modules.linear import Linear
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy

__all__ = ["LazyBatchNorm1d", "LazyBatchNorm2d", "LazyConv1d", "LazyConv2d", "LazyLinear"]


class LazyModuleMixin(Module):
    """List it first among the bases, and write `initialize_parameters` to materialize them."""

    cls_to_become: ClassVar[type[Module] | None] = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(
            self._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        raise user_error(
            NotImplementedError, f"{type(self).__name__} must implement `initialize_parameters`."
        )

    def _placeholders(self) -> dict[str, Any]:
        members = self._parameters | self._buffers
        return {name: tensor for name, tensor in members.items() if is_lazy(tensor)}

    def has_uninitialized_params(self) -> bool:
        return bool(self._placeholders())

    def _infer_parameters(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        module.initialize_parameters(*args, **kwargs)
        if module.has_uninitialized_params():
            raise user_error(RuntimeError, f"{module._get_name()} has not been fully initialized.")
        for handle in "_initialize_hook", "_load_hook":
            vars(module).pop(handle).remove()
        module.__class__ = module.cls_to_become or type(module)

    # A state dict may hold placeholders, and loading real tensors settles the shapes too.

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update({prefix + name: each for name, each in self._placeholders().items()})

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, placeholder in self._placeholders().items():
            saved = state_dict.get(prefix + name)
            if isinstance(saved, Tensor) and not is_lazy(saved):
                placeholder.materialize(saved.shape)

    def _load_one(self, name: str, value: object, assign: bool) -> str | None:
        if is_lazy(value) and is_lazy(getattr(self, name)):
            return None
        return super()._load_one(name, value, assign)


class _LazyLayer(LazyModuleMixin):
    """An ordinary layer made for inputs of size 0, whose tensors give way to placeholders."""

    _unknown: ClassVar[str]  # the attribute that the first input fills in

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name, tensor in self._own_state().items():
            if tensor.ndim:
                kind = UninitializedParameter if name in self._parameters else UninitializedBuffer
                setattr(self, name, kind(device=tensor.device, dtype=tensor.dtype))

    def reset_parameters(self) -> None:
        if getattr(self, self._unknown) and not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def _settle(self, size: int, weight_shape: Shape) -> None:
        setattr(self, self._unknown, size)
        if placeholders := self._placeholders():  # none are left if a state dict was loaded
            for name, placeholder in placeholders.items():
                placeholder.materialize(weight_shape if name == "weight" else weight_shape[:1])
            self.reset_parameters()


class LazyLinear(_LazyLayer, Linear):
    """`Linear` without `in_features`."""

    cls_to_become = Linear
    _unknown = "in_features"

    def __init__(
        self,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(out_features, bias, device, dtype)

    def initialize_parameters(self, input: Tensor) -> None:
        self._settle(input.shape[-1], (self.out_features, input.shape[-1]))


class _LazyConv(_LazyLayer):
    """A convolution without `in_channels`."""

    _unknown = "in_channels"

    def initialize_parameters(self, input: Tensor) -> None:
        dims = len(self.kernel_size)
        if input.ndim not in (dims + 1, dims + 2):
            raise user_error(
                RuntimeError,
                f"Expected {dims + 1}D (unbatched) or {dims + 2}D (batched) input to "
                f"{type(self).__name__}, but got input of size {list(input.shape)}.",
            )
        channels = input.shape[-dims - 1]
        if channels % self.groups:
            raise user_error(ValueError, f"in_channels ({channels}) must be divisible by groups.")
        self._settle(channels, (self.out_channels, channels // self.groups, *self.kernel_size))


class LazyConv1d(_LazyConv, Conv1d):
    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    cls_to_become = Conv2d


class _LazyBatchNorm(_LazyLayer):
    """Batch normalisation without `num_features`."""

    _unknown = "num_features"

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        self._settle(input.shape[1], (input.shape[1],))


class LazyBatchNorm1d(_LazyBatchNorm, BatchNorm1d):
    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyBatchNorm, BatchNorm2d):
    cls_to_become = BatchNorm2d
