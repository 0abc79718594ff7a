"""A physics-informed network for Burgers' equation: third derivatives, Adam and then LBFGS."""

from collections import OrderedDict

import numpy as np
import torch

torch.manual_seed(1234)
torch.set_default_dtype(torch.float64)  # LBFGS magnifies the last digit of float32
layers = OrderedDict()
for number, (n_in, n_out) in enumerate([(2, 10), (10, 10)]):
    layers[f"layer_{number}"] = torch.nn.Linear(n_in, n_out)
    layers[f"activation_{number}"] = torch.nn.Tanh()
    torch.nn.init.xavier_normal_(layers[f"layer_{number}"].weight, gain=5 / 3)
layers["output"] = torch.nn.Linear(10, 1)
net = torch.nn.Sequential(layers)
log_viscosity = torch.nn.Parameter(torch.tensor([-4.0]))
net.register_parameter("log_viscosity", log_viscosity)

grid = torch.meshgrid(torch.linspace(-1, 1, 8), torch.linspace(0, 1, 5), indexing="ij")
x, t = (axis.reshape(-1, 1).requires_grad_() for axis in grid)
x_start = torch.from_numpy(np.linspace(-1, 1, 12)[:, None])
u_start = -torch.sin(np.pi * x_start)


def derivative(y, wrt):
    return torch.autograd.grad(y, wrt, torch.ones_like(y), create_graph=True)[0]


def closure():
    optimizer.zero_grad()
    u = net(torch.cat([x, t], dim=1))
    u_t, u_x = derivative(u, t), derivative(u, x)
    residual = u_t + u * u_x - torch.exp(log_viscosity) * derivative(u_x, x)
    at_start = net(torch.hstack([x_start, torch.zeros_like(x_start)]))
    loss = torch.mean(residual**2) + torch.nn.MSELoss()(at_start, u_start)
    loss.backward()
    print(f"loss {loss.item():.6e}, viscosity {log_viscosity.exp().item():.6f}")
    return loss


optimizer = torch.optim.Adam(net.parameters(), lr=1e-2)
for _ in range(5):
    closure()
    optimizer.step()
optimizer = torch.optim.LBFGS(
    net.parameters(),
    lr=1.0,
    max_iter=25,
    history_size=10,
    tolerance_change=1.0 * np.finfo(float).eps,
    line_search_fn="strong_wolfe",
)
optimizer.step(closure)
print(net.output.weight.grad.tolist())
print(net(torch.tensor([[0.5, 0.5]])))
