"""Graphviz text for a backward graph, from `grad_fn`, `next_functions` and `_saved_*`."""

import torch
import torch.nn.functional as F
from torch import nn

PREFIX = "_saved_"


def size_of(tensor):
    return "(" + ", ".join(map(str, tensor.size())) + ")"


def make_dot(output, params):
    names, numbers = {id(value): name for name, value in params.items()}, {}

    def add(node):
        if node in numbers:
            return numbers[node]
        number = numbers[node] = len(numbers)
        label = [type(node).__name__]
        if hasattr(node, "variable"):
            label.append(names.get(id(node.variable), "input") + size_of(node.variable))
        for attribute in dir(node):
            if attribute.startswith(PREFIX) and torch.is_tensor(value := getattr(node, attribute)):
                label.append(attribute[len(PREFIX) :] + size_of(value))
        if hasattr(node, "saved_tensors"):
            label += map(size_of, node.saved_tensors)
        print(f'  {number} [label="{" ".join(label)}"]')
        for child, output_nr in node.next_functions:
            if child is not None:
                print(f"  {add(child)} -> {number} [label={output_nr}]")
        return number

    print("digraph {")
    add(output.grad_fn)
    print("}")


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * torch.sigmoid(x)

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        sigmoid = torch.sigmoid(x)
        return grad * sigmoid * (1 + x * (1 - sigmoid))


torch.manual_seed(0)
cnn = nn.Sequential(
    nn.Conv2d(1, 2, 3),
    nn.BatchNorm2d(2),
    nn.ReLU(inplace=True),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Dropout(),
    nn.Linear(8, 3),
)
loss = F.cross_entropy(Swish.apply(cnn(torch.randn(2, 1, 6, 6))), torch.tensor([0, 2]))
make_dot(loss, dict(cnn.named_parameters()))

text = nn.Sequential(nn.Embedding(5, 4), nn.LayerNorm(4), nn.Linear(4, 4), nn.GELU())
first, second = text(torch.tensor([[1, 4, 2]])).chunk(2, dim=-1)
attended = (first @ second.transpose(1, 2)).softmax(-1) @ second
make_dot(F.mse_loss(attended[:, -1], torch.ones(1, 2)), dict(text.named_parameters()))

mlp = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x = torch.randn(2, 3, requires_grad=True)
(slope,) = torch.autograd.grad(mlp(x).mean(), x, create_graph=True)
make_dot(slope.pow(2).mean() + mlp(x).mean(), dict(mlp.named_parameters()))
