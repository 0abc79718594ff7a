"""Packing what a node saves

Only x is packed, as the gradient of weight needs no more.
Pack fires in forward, and unpack when the node runs.
"""

import torch
from torch.autograd.graph import saved_tensors_hooks


def pack(tensor):
    print("pack:", tensor)
    return tensor.tolist()

def unpack(numbers):
    print("unpack:", numbers)
    return torch.tensor(numbers)

x = torch.tensor([1.0, 2.0])
weight = torch.tensor([10.0, 20.0], requires_grad=True)
with saved_tensors_hooks(pack, unpack):
    loss = (weight * x).sum()

print("forward is done")
loss.backward()
print("weight.grad:", weight.grad)
