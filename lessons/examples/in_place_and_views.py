"""Writing to a view

The write gives both the base and the view a new node. The
hook added before it stays on the old node and never fires.
"""

import torch


def early_hook(grad):
    print("early hook:", grad)

def late_hook(grad):
    print("late hook:", grad)

x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
base = x.clone()
view = base[:2]
view.register_hook(early_hook)
print("before:", base.grad_fn.name(), view.grad_fn.name())

view.mul_(10)
view.register_hook(late_hook)
print("after:", base.grad_fn.name(), view.grad_fn.name())

view.sum().backward()
print("x.grad:", x.grad)
