"""The order of hooks at one node

The hooks are added in reverse, yet the tensor hook fires
first, then the pre-hook, then the node and its post-hook.
"""

import torch


def tensor_hook(grad):
    print("tensor hook:", grad)

def pre_hook(grad_outputs):
    print("pre-hook:", grad_outputs)

def post_hook(grad_inputs, grad_outputs):
    print("post-hook:", grad_inputs)

x = torch.tensor(2.0, requires_grad=True)
hidden = x * 3
hidden.grad_fn.register_hook(post_hook)
hidden.grad_fn.register_prehook(pre_hook)
hidden.retain_grad()
hidden.register_hook(tensor_hook)

loss = hidden * 10
loss.backward()
print("hidden.grad:", hidden.grad)
print("x.grad:", x.grad)
