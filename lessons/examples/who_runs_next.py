"""Which node runs next

Of the ready nodes the newest goes first, whatever the order
of the operands. The node of shared waits for both branches.
"""

import torch


def at_shared(grad):
    print("shared gets the sum:", grad)

def at_older(grad):
    print("older:", grad)

def at_newer(grad):
    print("newer:", grad)

x = torch.tensor(1.0, requires_grad=True)
shared = x + 1
older = shared * 10
newer = shared * 100
shared.register_hook(at_shared)
older.register_hook(at_older)
newer.register_hook(at_newer)

loss = older + newer
loss.backward()
print("x.grad:", x.grad)
