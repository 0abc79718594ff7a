"""A Function with its own backward

The ctx of forward becomes the node in the graph. Its backward
runs like a built-in one, and unpacks what forward saved.
"""

import torch


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        print("backward gets:", grad)
        return grad * 2 * x

x = torch.tensor(3.0, requires_grad=True)
squared = Square.apply(x)
print("node:", squared.grad_fn.name())

loss = squared * 10
loss.backward()
print("x.grad:", x.grad)
