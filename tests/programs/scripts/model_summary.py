"""A table of every layer's output shape and parameter count, gathered by forward hooks."""

import numpy as np
import torch
import torch.nn as nn


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1),
            nn.GroupNorm(2, 4),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(4, 4, (3, 1), groups=4, dilation=2),
            nn.Flatten(1, 2),
            nn.Conv1d(8, 6, 3),
            nn.BatchNorm1d(6),
        )
        self.gru = nn.GRU(6, 4, batch_first=True, bidirectional=True)
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.heads = nn.ModuleList(nn.LazyLinear(size) for size in (3, 1))
        self.features[0].requires_grad_(False)

    def forward(self, x):
        x, _ = self.gru(self.features(x).permute(0, 2, 1))
        x, _ = self.attention(x, x, x)
        return [head(x.mean(1)) for head in self.heads]


def shapes(value):
    if isinstance(value, list | tuple):
        return [shapes(item) for item in value]
    return [-1, *value.size()[1:]] if torch.is_tensor(value) else value


def summary(model, input_size):
    def hook(module, input, output):
        name = str(module.__class__).split(".")[-1].split("'")[0]
        own = list(module.parameters(recurse=False))
        count = sum(torch.prod(torch.LongTensor(list(each.size()))) for each in own)
        trainable = any(each.requires_grad for each in own)
        print(f"{name:>20} {shapes(output)!s:>28} {count:,} {trainable}")

    def register(module):
        if not isinstance(module, nn.Sequential | nn.ModuleList) and module is not model:
            handles.append(module.register_forward_hook(hook))

    handles = []
    model.apply(register)
    model(torch.rand(2, *input_size).type(torch.FloatTensor))
    for handle in handles:
        handle.remove()
    print("trainable", sum(np.prod(p.size()) for p in model.parameters() if p.requires_grad))
    print("bytes", sum(t.nelement() * t.element_size() for t in model.state_dict().values()))
    print("hooks left", sum(len(module._forward_hooks) for module in model.modules()))


torch.manual_seed(0)
model = Reader()
print(model)
summary(model, (1, 12, 12))
print(model.heads, [name for name, _ in model.named_modules()])
print(model(torch.ones(1, 1, 12, 12)))
