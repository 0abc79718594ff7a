"""A loss that contains a gradient

With create_graph=True the first pass builds a graph for the
slope. The second walks it, so the penalty reaches weight.
"""

import torch


def show_weight_grad(grad):
    print("weight gets:", grad)

weight = torch.tensor(3.0, requires_grad=True)
weight.register_hook(show_weight_grad)
x = torch.tensor(2.0, requires_grad=True)
score = weight * x

# This pass needs only x, so the hook does not fire.
(slope,) = torch.autograd.grad(score, x, create_graph=True)
print("slope:", slope)

penalty = (slope - 1) ** 2
loss = score + penalty
loss.backward()
print("weight.grad:", weight.grad)  # x + 2 * (slope - 1)
