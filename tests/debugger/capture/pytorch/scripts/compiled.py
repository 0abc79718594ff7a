"""TorchScript, `torch.fx` and `torch.compile` read the code that the recorder has replaced."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)

    def forward(self, x):
        hidden = self.layer(x).tanh()
        return hidden * 2


x = torch.ones(2, 3)
hooked = Net()
hooked.layer.register_forward_hook(lambda module, args, output: output + 1)
for net in (
    torch.jit.script(Net()),
    torch.jit.trace(Net(), x),
    torch.fx.symbolic_trace(Net()),
    torch.compile(hooked, backend="aot_eager", fullgraph=True),
    torch.compile(Net(), backend="eager"),
):
    for _ in range(2):
        output = net(x)
        output.sum().backward()
    print(output, [each.grad.sum() for each in net.parameters()])
print(torch._dynamo.utils.counters["stats"]["unique_graphs"])
