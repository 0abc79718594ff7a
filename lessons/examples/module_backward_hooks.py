"""A module's backward hooks

Pre-hooks fire on an extra node at the layer's output, and
full hooks on one at its input. Global hooks go first."""

import torch
import torch.nn.modules.module as every


def global_pre(module, grad_output):
    print("global pre-hook:", grad_output)

def own_pre(module, grad_output):
    print("own pre-hook:", grad_output)

def global_full(module, grad_input, grad_output):
    print("global full hook:", grad_input)

def own_full(module, grad_input, grad_output):
    print("own full hook:", grad_input)

layer = torch.nn.LeakyReLU(0.5)
layer.register_full_backward_pre_hook(own_pre)
layer.register_full_backward_hook(own_full)
pre = every.register_module_full_backward_pre_hook(global_pre)
full = every.register_module_full_backward_hook(global_full)
x = torch.tensor([-2.0, 4.0], requires_grad=True)
with pre, full:  # the global hooks come off afterwards
    layer(x).sum().backward()
