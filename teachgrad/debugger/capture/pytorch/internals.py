"""Every private name of PyTorch's that the recorder uses. Importing this checks them all."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable, Iterator, MutableMapping
from operator import attrgetter
from typing import Any, TypeAlias

import torch

from teachgrad.debugger.capture.builder.modules import MEMBERS
from teachgrad.debugger.capture.recording import Unavailable
from teachgrad.debugger.trace.kinds import HookKind

Table: TypeAlias = MutableMapping[int, Any]  # a handle's id -> its hook, in firing order
Node: TypeAlias = Any  # a `grad_fn`. Their types have no common base

_missing: list[str] = []


def _find(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        _missing.append(path.replace(":", "."))


def _slot(path: str) -> tuple[Any, str]:
    """What to replace: its owner, and its name there."""
    owner, _, name = path.rpartition(".")
    return _find(path) and _find(owner), name


def _names(sample: object, *names: str) -> None:
    lacking = [name for name in names if not hasattr(sample, name)]
    _missing.extend(f"{type(sample).__name__}.{name}" for name in lacking)


def _getter(sample: object, name: str) -> Callable[[Any], Any]:
    _names(sample, name)
    return attrgetter(name)


# The state of the engine

next_sequence_number = _find("torch._C:_autograd._get_sequence_nr")
running_pass_id = _find("torch._C:_current_graph_task_id")
running_node = _find("torch._C:_current_autograd_node")
forward_mode_is_on = _find("torch._C:_is_fwd_grad_enabled")
is_jit_tracing = _find("torch._C:_is_tracing")
function_modes = _find("torch.overrides:_get_current_function_mode_stack")
no_function_overrides = _find("torch._C:DisableTorchFunction")
no_dispatch_overrides = _find("torch._C:_DisableTorchDispatch")
LeavingCheckpointEarly = _find("torch.utils.checkpoint:_StopRecomputationError")

# What the probe replaces while it records

ENGINE = _slot("torch.autograd:Variable._execution_engine")
ADD_NODE_HOOK = _slot("torch.autograd:Function._register_hook")
PUSH_SAVED_HOOKS = _slot("torch._C:_autograd._push_saved_tensors_default_hooks")
POP_SAVED_HOOKS = _slot("torch._C:_autograd._pop_saved_tensors_default_hooks")
HOOK_ONE_SAVED = _slot("torch._C:_autograd.SavedTensor.register_hooks")
CALL_MODULE = _slot("torch.nn:Module._call_impl")

# Tensors and nodes

with torch.inference_mode(False):
    _tensor = torch.empty(0, device="cpu", requires_grad=True)
_node_type = _find("torch._C:_functions.MulBackward0")
_names(_node_type, "_sequence_nr", "_input_metadata", "_register_hook_dict", "_raw_saved_self")
# In older versions a saved tensor can be seen only by unpacking it, which would run its hook.
_saved_type = _find("torch._C:_autograd.SavedTensor")
SHOWS_SAVED_TENSORS = hasattr(_saved_type, "data") and hasattr(_saved_type, "unpack_hook")

version_of = _getter(_tensor, "_version")
base_of = _getter(_tensor, "_base")
storage_address = _find("torch._C:_storage_address")
data_address = _find("torch._C:_data_address")
_has_storage = _find("torch._C:_has_storage")
_is_transformed = _find("torch._C:_functorch.is_functorch_wrapped_tensor")
_is_batched = _find("torch._C:_functorch.is_legacy_batchedtensor")
_names(_tensor, "_backward_hooks", "_post_accumulate_grad_hooks", "_is_zerotensor")

TENSOR_HOOKS = "_backward_hooks"
TENSOR_TABLES: dict[str, HookKind] = {
    TENSOR_HOOKS: "tensor",
    "_post_accumulate_grad_hooks": "post_accumulate",
}


def has_plain_memory(tensor: torch.Tensor) -> bool:
    """Whether its numbers can be read without help from a subclass or a transform."""
    dispatch: Any = type(tensor).__torch_dispatch__
    if dispatch is not torch.Tensor.__torch_dispatch__ or tensor.is_meta:
        return False
    if _is_transformed(tensor) or _is_batched(tensor) or tensor._is_zerotensor():
        return False
    return bool(_has_storage(tensor))


def sequence_number(node: Node) -> int:
    return int(node._sequence_nr())


def outputs_of(node: Node) -> list[Any]:
    """For each: its `shape`, `dtype` and `device`."""
    return list(node._input_metadata)


def hook_output(node: Node, stand_in: torch.Tensor, table: Table) -> None:
    """Make `table` the tensor hooks of the output of `node` that has `stand_in`'s number."""
    setattr(stand_in, TENSOR_HOOKS, table)
    node._register_hook_dict(stand_in)
    setattr(stand_in, TENSOR_HOOKS, None)


@functools.cache
def _saved_names(kind: type) -> list[str]:
    return [name for name in dir(kind) if name.startswith("_raw_saved_")]


@functools.cache
def _setting_names(kind: type) -> list[str]:
    """Without the strides and layouts, which no derivative's value depends on."""
    names = [name for name in dir(kind) if name.startswith("_saved_")]
    names = [name for name in names if not hasattr(kind, f"_raw{name}")]
    return [name for name in names if not name.endswith(("_strides", "_layout", "_options"))]


def settings_of(node: Node) -> Iterator[tuple[str, Any]]:
    """What it keeps besides tensors."""
    kind: type = type(node)
    if not isinstance(node, torch.autograd.function.FunctionCtx):
        for name in _setting_names(kind):
            yield name.removeprefix("_saved_"), _signed(getattr(node, name))


def _signed(setting: Any) -> Any:
    """PyTorch hands out a `dim` of -1 as 2**64 - 1."""
    if type(setting) is tuple:
        return tuple(map(_signed, setting))
    return setting - 2**64 if type(setting) is int and setting >= 2**63 else setting


def saved_by(node: Node) -> Iterator[tuple[str, torch.Tensor | None]]:
    """What it has saved, without unpacking. None stands for what a pack hook took."""
    kind: type = type(node)
    for name in _saved_names(kind) if SHOWS_SAVED_TENSORS else ():
        try:
            found = getattr(node, name)
        except RuntimeError:  # a pass has freed them
            continue
        for saved in found if isinstance(found, tuple) else [found]:
            if saved is not None and saved.unpack_hook is not None:
                yield name.removeprefix("_raw_saved_"), None
            elif saved is not None and isinstance(saved.data, torch.Tensor):
                yield name.removeprefix("_raw_saved_"), saved.data


# Modules and optimizers

BoundHook = _find("torch.nn.modules.module:_WrappedHook")  # passes a module on to its `hook`
_modules = _find("torch.nn.modules.module")
_optimizers = _find("torch.optim.optimizer")

CALL_TABLES: dict[str, HookKind] = {
    "_forward_pre_hooks": "forward_pre",
    "_forward_hooks": "forward",
    "_backward_pre_hooks": "backward_pre",
    "_backward_hooks": "backward",
}
MODULE_TABLES: dict[str, HookKind] = CALL_TABLES | {
    "_state_dict_pre_hooks": "state_dict_pre",
    "_state_dict_hooks": "state_dict",
    "_load_state_dict_pre_hooks": "load_state_dict_pre",
    "_load_state_dict_post_hooks": "load_state_dict",
}
OPTIMIZER_TABLES: dict[str, HookKind] = {
    "_optimizer_step_pre_hooks": "step_pre",
    "_optimizer_step_post_hooks": "step_post",
    "_optimizer_state_dict_pre_hooks": "optimizer_state_dict_pre",
    "_optimizer_state_dict_post_hooks": "optimizer_state_dict",
    "_optimizer_load_state_dict_pre_hooks": "optimizer_load_state_dict_pre",
    "_optimizer_load_state_dict_post_hooks": "optimizer_load_state_dict",
}
_GLOBAL_TABLES: list[tuple[Any, str, HookKind]] = [
    *[(_modules, f"_global{name}", kind) for name, kind in CALL_TABLES.items()],
    (_modules, "_global_parameter_registration_hooks", "parameter_registration"),
    (_modules, "_global_buffer_registration_hooks", "buffer_registration"),
    (_modules, "_global_module_registration_hooks", "module_registration"),
    (_optimizers, "_global_optimizer_pre_hooks", "step_pre"),
    (_optimizers, "_global_optimizer_post_hooks", "step_post"),
]
_names(torch.nn.Module(), *MEMBERS.values(), *MODULE_TABLES, "_is_full_backward_hook")
_names(_modules, "_global_is_full_backward_hook")
for _owner, _name, _ in _GLOBAL_TABLES:
    _names(_owner, _name)

# The code of `Module.__call__` that calls `forward`, and that of the wrapper around each `step`.
CALLS_FORWARD = ("Module._call_impl", "Module._call_impl.<locals>.inner")
RUNS_STEP = "Optimizer.profile_hook_step.<locals>.wrapper"
# The tensor hooks behind a multi-grad hook hold it in this variable.
MULTI_GRAD = ("register_multi_grad_hook.<locals>.", "fn")


def module_tables(module: torch.nn.Module) -> Iterator[tuple[Table, HookKind]]:
    state = vars(module)
    for name, kind in MODULE_TABLES.items():
        if table := state.get(name):
            is_legacy = kind == "backward" and not state.get("_is_full_backward_hook")
            yield table, "legacy_backward" if is_legacy else kind


def global_tables() -> Iterator[tuple[Table, HookKind]]:
    for owner, name, kind in _GLOBAL_TABLES:
        is_legacy = kind == "backward" and not _modules._global_is_full_backward_hook
        yield getattr(owner, name), "legacy_backward" if is_legacy else kind


def calls_have_hooks(module: torch.nn.Module) -> bool:
    state = vars(module)
    return any(state.get(name) or getattr(_modules, f"_global{name}") for name in CALL_TABLES)


if _missing:
    raise Unavailable(
        f"PyTorch {torch.__version__} cannot be recorded, as it lacks {', '.join(_missing)}. "
        "The recorder is made for PyTorch 2.9 to 2.14."
    )
