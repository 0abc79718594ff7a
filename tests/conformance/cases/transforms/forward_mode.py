"""Tangents travel with the values, so forward mode makes no backward pass and fires no tensor hook."""

import torch
from torch.autograd import forward_ad

layer = torch.nn.Tanh()
layer.register_forward_hook(
    lambda m, args, out: print("forward hook", round(forward_ad.unpack_dual(out).tangent.item(), 4))
)
x = torch.tensor(0.5, requires_grad=True)
x.register_hook(lambda grad: print("tensor hook", round(grad.item(), 4)))
with forward_ad.dual_level():
    y = layer(forward_ad.make_dual(x, torch.tensor(1.0)) * 3)
    print("tangent", round(forward_ad.unpack_dual(y).tangent.item(), 4))
    with torch.no_grad():
        print("under no_grad", round(forward_ad.unpack_dual(y * 2).tangent.item(), 4))
    print("detached", forward_ad.unpack_dual(y.detach()).tangent)
print("afterwards", forward_ad.unpack_dual(y).tangent)
y.backward()
