"""Three steps of training

Each step builds a new graph, but the hook is on a leaf and
fires in all of them. Watch .grad fill, get used and clear.
"""

import torch
from torch import nn


def show_norm(grad):
    print(f"  gradient norm: {grad.norm().item():.3f}")

torch.manual_seed(0)
inputs = torch.tensor([[0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
targets = torch.tensor([[1.0], [1.0], [0.0]])
first = nn.Linear(2, 3)
first.weight.register_hook(show_norm)
model = nn.Sequential(first, nn.Tanh(), nn.Linear(3, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for step in range(3):
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(inputs), targets)
    print(f"step {step}, loss: {loss.item():.3f}")
    loss.backward()
    optimizer.step()
