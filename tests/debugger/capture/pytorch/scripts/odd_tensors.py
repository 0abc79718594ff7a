"""Tensors whose numbers cannot simply be read."""

import torch
from torch import nn
from torch.func import grad, jacrev, vmap
from torch.utils._python_dispatch import TorchDispatchMode

layer = nn.Linear(3, 3)
layer.register_forward_hook(lambda *_: None)
x = torch.ones(200, 3)

print(vmap(grad(lambda row: layer(row).sum()))(x).sum(), jacrev(layer)(x[0]).shape)
leaf = torch.ones(3, requires_grad=True)
print(torch.autograd.grad(layer(leaf), leaf, torch.eye(3), is_grads_batched=True)[0].shape)
print(torch.autograd.functional.hessian(lambda v: layer(v).pow(2).sum(), x[0], vectorize=True))

table = nn.Embedding(200, 3, sparse=True)
for _ in range(2):
    table(torch.tensor([1, 2])).sum().backward()
print(table.weight.grad.is_sparse)

with torch.device("meta"):
    nn.Linear(3, 3)(torch.ones(3)).sum().backward()
with torch.inference_mode():
    print(layer(x).view(-1).add_(1).sum())
with torch.autocast("cpu"):
    half = layer(x)
half.float().sum().backward()
wave = torch.ones(200, dtype=torch.complex64, requires_grad=True)
(wave.conj() * wave).imag.sum().backward()
print(nn.Identity()(torch.nested.nested_tensor([x[:1], x[:2]])).is_nested)
freed = torch.ones(400)[100:]
freed.untyped_storage().resize_(0)  # as FSDP does
print(nn.Identity()(freed).shape)
print(nn.LazyLinear(2)(x).shape)
(leaf / torch.zeros(200, 3) * 0).sum().backward()


class Loud(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        print("function", func.__name__)
        return super().__torch_function__(func, types, args, kwargs)


loud = layer(x.as_subclass(Loud))
loud.register_hook(lambda _: print("once"))
loud.retain_grad()
loud.sum().backward()


class Counting(TorchDispatchMode):
    seen = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen += 1
        return func(*args, **kwargs or {})


with Counting() as counting:
    layer(x).sum().backward()
print(counting.seen)
