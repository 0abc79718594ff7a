"""One neuron and the chain rule

Press p, then step with the right arrow. Each node multiplies the gradient
that it gets by its own derivative, until w and b have theirs.
"""

import torch

w = torch.tensor(-3.0, requires_grad=True)
b = torch.tensor(6.5, requires_grad=True)
x = torch.tensor(2.0)

wx = w * x
z = wx + b
out = z.tanh()

out.backward()
print(w.grad, b.grad)
