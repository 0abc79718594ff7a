"""What is detached, computed under no_grad or turned into a number counts as a constant."""

import torch

x = torch.tensor(3.0, requires_grad=True)
detached = x.detach()
with torch.no_grad():
    unrecorded = x * 1
rebuilt = torch.tensor(x.item())
for constant in detached, unrecorded, rebuilt, x.long():
    (slope,) = torch.autograd.grad(x * constant, x)
    print(constant.requires_grad, slope.item())
