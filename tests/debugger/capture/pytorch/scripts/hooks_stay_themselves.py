"""Code that inspects, copies, pickles or deletes hooks finds what it put there."""

import copy
import io
import pickle

import torch
from torch import nn
from torch.nn.utils import prune


def double(module, args, output):
    return output * 2


layer = nn.Linear(3, 3)
first, second = layer.register_forward_hook(double), layer.register_forward_hook(double)
print(second.id - first.id, [hook.__name__ for hook in layer._forward_hooks.values()])
print(double in layer._forward_hooks.values())
print(b"teachgrad" in pickle.dumps(copy.deepcopy(layer)._forward_hooks))
saved = io.BytesIO()
torch.save([layer._forward_hooks, layer.weight], saved)
print(b"teachgrad" in saved.getvalue(), vars(layer.weight))

prune.l1_unstructured(layer, "weight", amount=2)
layer(torch.ones(3)).sum().backward()
prune.remove(layer, "weight")
print(prune.is_pruned(layer))


def by_hand(module, args):
    print("written straight into the table")


layer._forward_pre_hooks[1000] = by_hand
layer(torch.ones(3)).sum().backward()

a, b = torch.zeros(3, requires_grad=True), torch.ones(3, requires_grad=True)
torch.utils.swap_tensors(a, b)
print(a, b)
