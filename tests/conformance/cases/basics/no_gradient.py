"""A leaf gets no gradient if it is not tracked, or if the root was not computed from it."""

import torch

weight = torch.tensor(2.0, requires_grad=True)
unused = torch.tensor(3.0, requires_grad=True)
data = torch.tensor(4.0)
aside = unused * 2
(weight * data).backward()
print(weight.grad.item(), unused.grad, data.grad)
