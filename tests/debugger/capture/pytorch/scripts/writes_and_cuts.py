"""All that only `watch_writes` sees, and some that it should pass over."""

import torch
from torch import nn


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


layer = nn.Linear(2, 2)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1, momentum=0.9)
hidden = Twice.apply(layer(torch.ones(2)))
hidden.relu_()  # written
hidden[0] = 1  # written
hidden.detach()  # cut
alias = hidden.data  # cut
alias.mul_(2)  # written
with torch.no_grad():
    hidden.exp()  # cut
print(layer.bias.grad)  # grad_missing
layer.bias.requires_grad = False  # tracking
(layer.weight * 2).sum().backward()
optimizer.step()  # written
