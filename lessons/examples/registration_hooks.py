"""Hooks that fire as a model is built

They see each parameter and submodule before it is stored.
One swaps the bias for a frozen copy, which gets no gradient.
"""

import torch
from torch import nn
from torch.nn.modules.module import (
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)


def announce(parent, name, child):
    print("submodule", name, "is a", type(child).__name__)

def freeze_bias(module, name, parameter):
    print("parameter", name, list(parameter.shape))
    if name == "bias":
        return nn.Parameter(parameter, requires_grad=False)
    return None

on_child = register_module_module_registration_hook(announce)
swap = register_module_parameter_registration_hook(freeze_bias)
with on_child, swap:  # the hooks come off afterwards
    model = nn.Sequential(nn.Linear(2, 1))
model(torch.tensor([[2.0, 3.0]])).backward()
print("grads:", model[0].weight.grad, model[0].bias.grad)
