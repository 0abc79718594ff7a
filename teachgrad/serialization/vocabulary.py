"""The names that PyTorch's pickles use, and what each of them stands for here."""

import importlib
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from teachgrad.core.arrays import dtypes, formats
from teachgrad.core.arrays.devices import device
from teachgrad.core.arrays.layout import Geometry
from teachgrad.core.arrays.shapes import Size, as_int, as_ints
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.access.storage import TypedStorage, window
from teachgrad.core.tensor import Tensor, wrap
from teachgrad.nn.parameter import Parameter
from teachgrad.serialization.modules import UpgradeHook, WrappedHook
from teachgrad.torch_version import TorchVersion

# The format from before PyTorch 1.6 begins with these two numbers, pickled.
OLD_MAGIC, OLD_VERSION = 0x1950A86A20F9469CFC6C, 1001


@dataclass(frozen=True)
class StorageKind:
    """`torch.FloatStorage` and its kin, which tell the dtype of a block of memory."""

    dtype: dtypes.dtype


def rebuild_tensor(
    storage: TypedStorage,
    offset: int,
    size: Sequence[int],
    stride: Sequence[int],
    requires_grad: bool = False,
    hooks: object = None,  # always empty: hooks are not saved
    flags: dict[str, bool] | None = None,
) -> Tensor:
    pending = {name for name, is_set in (flags or {}).items() if is_set}
    if not isinstance(storage, TypedStorage):  # or its size could not be believed
        raise TypeError(f"a tensor is rebuilt from a storage, not from {type(storage).__name__}")
    if pending - {"conj", "neg"} or (pending and storage._is_unread):
        raise unsupported(f"a saved tensor with the flags {flags}: save its `clone()`")
    shown = Geometry(as_ints([size]), as_ints([stride]), as_int(offset, "offset"))
    tensor = wrap(window(storage._row._array, shown))
    if "conj" in pending:  # PyTorch puts these two off, and saves the memory as it is
        tensor = tensor.conj()
    if "neg" in pending:
        tensor = -tensor
    return tensor.requires_grad_(requires_grad)


def rebuild_parameter(data: Tensor, requires_grad: bool, hooks: object) -> Parameter:
    return Parameter(data, requires_grad)


def rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, hooks: object, attributes: dict[str, Any]
) -> Tensor:
    return rebuild_from_type(Parameter, Parameter, (data, requires_grad), attributes)


def rebuild_from_type(
    rebuild: Callable[..., Tensor], kind: type[Tensor], args: Any, attributes: dict[str, Any]
) -> Tensor:
    """For a subclass of Tensor, or a tensor to which the user has added attributes."""
    tensor = rebuild(*args)
    if not (isinstance(tensor, Tensor) and issubclass(kind, Tensor)):
        raise user_error(TypeError, f"{kind} is not a kind of Tensor.")
    tensor.__class__ = kind
    vars(tensor).update(attributes or {})
    return tensor


def rebuild_layout(name: str) -> formats.layout:
    if name != repr(formats.strided):
        raise unsupported(f"the layout {name}")
    return formats.strided


def rebuild_bytes(text: str, encoding: str) -> bytes:
    return text.encode("latin1")  # the only encoding in which pickle writes them


STORAGE_KINDS = {dtype: StorageKind(dtype) for dtype in dtypes.ALL}

PYTORCH_NAMES: dict[str, Any] = {
    "torch._utils._rebuild_tensor_v2": rebuild_tensor,
    "torch._utils._rebuild_parameter": rebuild_parameter,
    "torch._utils._rebuild_parameter_with_state": rebuild_parameter_with_state,
    "torch._tensor._rebuild_from_type_v2": rebuild_from_type,
    "torch.serialization._get_layout": rebuild_layout,
    "torch.Tensor": Tensor,
    "torch.nn.parameter.Parameter": Parameter,
    "torch.Size": Size,
    "torch.device": device,
    "torch.torch_version.TorchVersion": TorchVersion,
    **{repr(dtype): dtype for dtype in dtypes.ALL},
    **{f"torch.{dtype.legacy_name}Storage": kind for dtype, kind in STORAGE_KINDS.items()},
}

# All that a file may name under `weights_only=True`. None of it runs code of the file's choosing.
HARMLESS: dict[str, Any] = {
    **PYTORCH_NAMES,
    "torch._utils._rebuild_tensor": rebuild_tensor,
    "torch.storage.UntypedStorage": STORAGE_KINDS[dtypes.uint8],
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": Counter,
    "_codecs.encode": rebuild_bytes,
    **{f"builtins.{kind.__name__}": kind for kind in (set, bytearray, complex)},
}

# Layers, optimizers and functions go by their public names, which both libraries have.
_NAMESPACES = (
    "nn.functional",
    "nn",
    "optim.lr_scheduler",
    "optim",
    "utils.data",
    "",
    "nn.modules.linear",
    "nn.utils.rnn",
    "nn.utils.spectral_norm",
    "nn.utils.weight_norm",
    "utils.hooks",
)
_PARTS_OF_MODULES = {
    "torch.nn.modules.module._WrappedHook": WrappedHook,
    "torch.nn.utils.spectral_norm.SpectralNormLoadStateDictPreHook": UpgradeHook,
    "torch.nn.utils.spectral_norm.SpectralNormStateDictHook": UpgradeHook,
}
_NAMES_BY_ID = {id(value): name for name, value in (PYTORCH_NAMES | _PARTS_OF_MODULES).items()}


def _member(namespace: str, name: str) -> Any:
    return getattr(importlib.import_module(f"teachgrad.{namespace}".rstrip(".")), name, None)


def pytorch_name(value: Any) -> str | None:
    """What PyTorch calls `value`, if it is a part of teachgrad that PyTorch has too."""
    if id(value) in _NAMES_BY_ID:
        return _NAMES_BY_ID[id(value)]
    if isinstance(value, type | FunctionType) and f"{value.__module__}.".startswith("teachgrad."):
        for namespace in _NAMESPACES:
            if _member(namespace, value.__name__) is value:
                return ".".join(filter(None, ["torch", namespace, value.__name__]))
    return None


def counterpart(module: str, name: str) -> Any:
    """teachgrad's own class or function for `name` in one of PyTorch's modules."""
    if part := _PARTS_OF_MODULES.get(f"{module}.{name}"):
        return part
    if name == "_VariableFunctionsClass":  # `torch.tanh` and the like are saved as its attributes
        return importlib.import_module("teachgrad")
    inside = module.removeprefix("torch").lstrip(".")
    if inside == "_C._nn":
        inside, name = "nn.functional", name.replace("log_sigmoid", "logsigmoid")
    for namespace in sorted(_NAMESPACES, key=len, reverse=True):  # the nearest first
        if inside.startswith(namespace) and (found := _member(namespace, name)) is not None:
            return found
    raise unsupported(f"`{module}.{name}`, which the file needs")
