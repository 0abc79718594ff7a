"""The kinds of hook, by the names that traces and `teachgrad show` use."""

from typing import Literal, TypeAlias

HookKind: TypeAlias = Literal[
    # On tensors and nodes
    "tensor",
    "retain_grad",
    "node_pre",
    "node_post",
    "post_accumulate",
    "multi_grad",
    "pack",
    "unpack",
    "callback",
    # On modules
    "forward_pre",
    "forward",
    "backward_pre",
    "backward",
    "legacy_backward",
    "parameter_registration",
    "buffer_registration",
    "module_registration",
    "state_dict_pre",
    "state_dict",
    "load_state_dict_pre",
    "load_state_dict",
    # On optimizers
    "step_pre",
    "step_post",
    "optimizer_state_dict_pre",
    "optimizer_state_dict",
    "optimizer_load_state_dict_pre",
    "optimizer_load_state_dict",
]
