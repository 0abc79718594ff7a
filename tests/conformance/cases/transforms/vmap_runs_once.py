"""Under vmap a hook fires once for the whole batch, and sees the shape of one example."""

import torch
from torch.func import vmap

layer = torch.nn.Linear(3, 2)
layer.register_forward_pre_hook(lambda m, args: print("pre-hook", tuple(args[0].shape)))
layer.register_forward_hook(lambda m, args, out: print("hook", tuple(out.shape)))
layer.weight.register_hook(lambda grad: print("weight", tuple(grad.shape)))
out = vmap(layer)(torch.ones(5, 3))
print(tuple(out.shape))
out.sum().backward()
print(layer.bias.grad.tolist())
layer.register_forward_hook(lambda m, args, out: print(out.sum().item()))
try:
    vmap(layer)(torch.ones(5, 3))
except RuntimeError as e:
    print(type(e).__name__, ".item()" in str(e))
