"""Each node multiplies the gradient that it gets by its own derivative, starting from 1."""

import torch

a = torch.tensor(2.0, requires_grad=True)
b = torch.tensor(-3.0, requires_grad=True)
product = a * b
square = product**2
print(a.grad_fn, type(product.grad_fn).__name__, product.requires_grad)
square.backward()
print(a.grad.item(), b.grad.item())
