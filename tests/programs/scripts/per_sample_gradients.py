"""Each sample's own gradient from one backward pass, by hooks, and then a private SGD step."""

import torch
import torch.nn as nn
import torch.nn.functional as F


def capture_activations(layer, inputs, output):
    layer.activations = inputs[0].detach()


def compute_grad_samples(layer, grad_input, grad_output):
    inputs, backprops = layer.activations, grad_output[0].detach() * len(layer.activations)
    if isinstance(layer, nn.Linear):
        layer.weight.grad_sample = torch.einsum("n...i,n...j->nij", backprops, inputs)
        layer.bias.grad_sample = backprops
    else:
        patches = F.unfold(inputs, layer.kernel_size, padding=layer.padding, stride=layer.stride)
        backprops = backprops.reshape(len(inputs), -1, patches.shape[-1])
        products = torch.bmm(backprops, patches.transpose(1, 2))
        layer.weight.grad_sample = products.reshape([len(inputs), *layer.weight.shape])
        layer.bias.grad_sample = torch.sum(backprops, dim=2)


torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 3, 3, stride=2, padding=1),
    nn.Tanh(),
    nn.Flatten(),
    nn.Linear(27, 8),
    nn.Softplus(),
    nn.Linear(8, 3),
)
data, targets = torch.randn(5, 1, 6, 6), torch.tensor([0, 2, 1, 1, 0])
one_by_one = [
    torch.autograd.grad(F.cross_entropy(model(x[None]), y[None]), list(model.parameters()))
    for x, y in zip(data, targets, strict=True)
]

for layer in model.modules():
    if type(layer) in (nn.Linear, nn.Conv2d):
        layer.register_forward_hook(capture_activations)
        layer.register_full_backward_hook(compute_grad_samples)
F.cross_entropy(model(data), targets).backward()
for parameter, grads in zip(model.parameters(), zip(*one_by_one, strict=True), strict=True):
    assert torch.allclose(parameter.grad_sample, torch.stack(grads), atol=1e-6)
    torch.testing.assert_close(parameter.grad_sample.mean(dim=0), parameter.grad)

norms = [p.grad_sample.reshape(len(data), -1).norm(2, dim=-1) for p in model.parameters()]
factors = (1.5 / (torch.stack(norms, dim=1).norm(2, dim=1) + 1e-6)).clamp(max=1.0)
print(factors)
for parameter in model.parameters():
    clipped = torch.einsum("i,i...", factors, parameter.grad_sample)
    parameter.grad = (clipped + torch.normal(mean=0, std=0.1, size=parameter.shape)) / len(data)
    del parameter.grad_sample
torch.optim.SGD(model.parameters(), lr=0.5).step()
print(nn.utils.parameters_to_vector(model.parameters())[::40].tolist())
