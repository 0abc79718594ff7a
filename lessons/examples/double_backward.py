"""Hooks in a second backward pass

The second pass gets to x without crossing the layer's output.
So the tensor hook fires again, and the full hook is skipped.
"""

import torch


class Cube(torch.nn.Module):
    def forward(self, x):
        return x**3

def tensor_hook(grad):
    print("  tensor hook:", grad.item())

def full_hook(module, grad_input, grad_output):
    print("  full hook:", grad_input[0].item())

cube = Cube()
cube.register_full_backward_hook(full_hook)
x = torch.tensor(1.0, requires_grad=True)
x.register_hook(tensor_hook)
y = cube(x)

print("first pass")
(slope,) = torch.autograd.grad(y, x, create_graph=True)
print("second pass")
slope.backward()
