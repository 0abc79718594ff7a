"""A full backward hook is built on an old-style Function, which the transforms refuse."""

import torch
from torch.func import grad, vmap

layer = torch.nn.Tanh()
layer.register_full_backward_hook(lambda m, grad_input, grad_output: print("full hook"))
try:
    grad(layer)(torch.tensor(0.5))
except RuntimeError as e:
    print(type(e).__name__, "setup_context" in str(e))
print(tuple(vmap(layer)(torch.ones(4)).shape))
