"""A small RNN whose gradients vanish towards the start of the sequence."""

import torch

torch.manual_seed(0)
recurrent = (torch.randn(8, 8) * 0.1).requires_grad_()
entry = torch.randn(1, 8, requires_grad=True)
readout = torch.randn(8, 1, requires_grad=True)
optimizer = torch.optim.Adam([recurrent, entry, readout], lr=0.02)
sequences = torch.randn(12, 32, 1)

for _ in range(90):
    h = torch.zeros(32, 8)
    for x in sequences:
        h = torch.tanh(x @ entry + h @ recurrent)
    loss = (h @ readout - sequences[6]).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
