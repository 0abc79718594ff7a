"""Where autograd.grad stops

Asked for hidden alone, it stops short of hidden's node and
returns the hooked gradient. Asked for x too, it runs that
node and returns the gradient from before the hook.
"""

import torch


def times_ten(grad):
    return grad * 10

def pre_hook(grad_outputs):
    print("the node of hidden runs")

x = torch.tensor(1.0, requires_grad=True)
hidden = x * 2
hidden.register_hook(times_ten)
hidden.grad_fn.register_prehook(pre_hook)
loss = hidden * 3

alone = torch.autograd.grad(loss, hidden, retain_graph=True)
print("hidden alone:", alone)
both = torch.autograd.grad(loss, [hidden, x])
print("hidden and x:", both)
print("x.grad:", x.grad)
