"""Tensors die when they would have, and the engine keeps the gradients that it could have."""

import gc
import weakref

import torch

gc.disable()


def work():
    x = torch.ones(200, requires_grad=True)
    y = x.exp()
    y.register_hook(lambda grad: None)
    y.retain_grad()
    watched = [weakref.ref(x), weakref.ref(y)]
    z = y * y
    z.sum().backward()
    del x, y, z
    print([each() for each in watched])

    own = locals()
    later = torch.ones(1, requires_grad=True)
    print(sorted(own), later)


def deleted_at_once():
    y = torch.ones(1, requires_grad=True) * 2
    watched = weakref.ref(y)
    del y
    print(watched())


work()
deleted_at_once()

addresses = []
w = torch.ones(1000, requires_grad=True)
z = w * 2
z.grad_fn.register_hook(lambda sent, _: addresses.append(sent[0].data_ptr()))
z.sum().backward()
print(w.grad.data_ptr() in addresses)

model = torch.nn.Linear(2, 2)
model.register_full_backward_hook(lambda *_: None)
model(torch.ones(2, requires_grad=True)).sum().backward()
watched = weakref.ref(model)
del model
print(watched())
