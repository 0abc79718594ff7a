"""What retain_grad keeps

It waits for the tensor hook, though that was added later,
but not for the pre-hook. So hidden.grad is 2, not 1 or 20.
"""

import torch


def double(grad):
    return grad * 2

def times_ten(grad_outputs):
    return (grad_outputs[0] * 10,)

x = torch.tensor(2.0, requires_grad=True)
hidden = x * 3
hidden.retain_grad()
hidden.register_hook(double)
hidden.grad_fn.register_prehook(times_ten)

loss = hidden + 1
loss.backward()
print("hidden.grad:", hidden.grad)  # 1 * 2
print("x.grad:", x.grad)  # 1 * 2 * 10 * 3
