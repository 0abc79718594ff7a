"""is_grads_batched and jacrev make one backward pass for all rows, so a hook fires once."""

import torch

x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
h = x * 2
h.register_hook(lambda g: print("hook", tuple(g.shape)))
print(torch.autograd.grad(h * h, x, torch.eye(3), is_grads_batched=True)[0].tolist())


def f(x):
    h = x * 2
    h.register_hook(lambda g: print("hook in f", tuple(g.shape)))
    return h * h


print(torch.func.jacrev(f)(x.detach()).tolist())
print(torch.autograd.functional.jacobian(f, x, vectorize=True).tolist())
print(torch.autograd.functional.jacobian(f, x).tolist())
