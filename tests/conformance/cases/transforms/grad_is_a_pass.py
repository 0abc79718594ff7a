"""func.grad fires the hooks that the function registers, and fills no .grad."""

import torch
from torch.func import grad, vmap

w = torch.tensor(3.0, requires_grad=True)
w.register_hook(lambda g: print("w hook"))


def f(x):
    h = x * w
    h.register_hook(lambda g: (print("h hook", tuple(g.shape)), g * 10)[1])
    return h * h


print(grad(f)(torch.tensor(2.0)).item(), w.grad)
print(vmap(grad(f))(torch.tensor([1.0, 2.0])).tolist(), w.grad)
try:
    grad(lambda x: (x * x).backward())(torch.tensor(2.0))
except RuntimeError as e:
    print(type(e).__name__, "functorch transform" in str(e))
