"""The workloads, written once for any engine that has PyTorch's API.

Each takes the engine and a device, and returns one step and the tensors whose `.grad` it fills.
"""


def chain(torch, device, scale=1):
    """1,000 elementwise operations on 8 elements."""
    x = torch.rand(8).to(device).requires_grad_()
    w = torch.rand(8).to(device).requires_grad_()

    def step():
        x.grad = w.grad = None
        y = x
        for _ in range(250 * scale):
            y = (y * w + x).tanh() * 0.9
        y.sum().backward()

    return step, [x, w]


def _training(torch, model, optimizer, inputs, labels):
    def step():
        optimizer.zero_grad()
        logits = model(inputs)
        torch.nn.functional.cross_entropy(logits.flatten(0, -2), labels.flatten()).backward()
        optimizer.step()

    return step, list(model.parameters())


def _classifier(torch, device, layers, *shape):
    model = torch.nn.Sequential(*layers).to(device)
    inputs, labels = torch.randn(*shape).to(device), torch.randint(10, shape[:1]).to(device)
    return _training(torch, model, torch.optim.SGD(model.parameters(), 0.01), inputs, labels)


def _pairs(torch, count, width):
    nn = torch.nn
    return [layer for _ in range(count) for layer in (nn.Linear(width, width), nn.Tanh())]


def hooks(torch, device, scale=1):
    """40 modules, each with a forward, a full backward and a tensor hook."""
    model = torch.nn.Sequential(*_pairs(torch, 20 * scale, 16)).to(device)
    x = torch.randn(4, 16).to(device).requires_grad_()

    def hook_output(module, args, output):
        output.register_hook(lambda grad: None)

    for layer in model:
        layer.register_forward_hook(hook_output)
        layer.register_full_backward_hook(lambda module, grad_input, grad_output: None)

    def step():
        model.zero_grad()
        model(x).sum().backward()

    return step, list(model.parameters())


def mlp(torch, device):
    """784-256-10, batch 128, SGD."""
    nn = torch.nn
    return _classifier(
        torch, device, [nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10)], 128, 784
    )


def cnn(torch, device):
    """LeNet-5, batch 64, SGD."""
    nn = torch.nn
    layers = [nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    layers += [nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)]
    return _classifier(torch, device, layers, 64, 1, 28, 28)


def gpt(torch, device):
    """2 blocks, width 128, 4 heads, 8x64 tokens, exact GELU, AdamW."""
    nn, width, heads, length, words = torch.nn, 128, 4, 64, 256
    future = torch.ones(length, length, dtype=torch.bool).triu(1).to(device)

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
            up, down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
            self.mlp = nn.Sequential(up, nn.GELU(), down)

        def forward(self, x):
            parts = self.qkv(self.norm1(x)).split(width, dim=2)
            q, k, v = (each.view(len(x), length, heads, -1).transpose(1, 2) for each in parts)
            scores = q @ k.transpose(-2, -1) * (width // heads) ** -0.5
            mixed = scores.masked_fill(future, float("-inf")).softmax(-1) @ v
            x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
            return x + self.mlp(self.norm2(x))

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.words = nn.Embedding(words, width)
            self.places = nn.Parameter(torch.randn(length, width) * 0.02)
            self.rest = nn.Sequential(
                Block(), Block(), nn.LayerNorm(width), nn.Linear(width, words)
            )

        def forward(self, tokens):
            return self.rest(self.words(tokens) + self.places)

    model, tokens = Model().to(device), torch.randint(words, (8, length + 1)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    return _training(torch, model, optimizer, tokens[:, :-1], tokens[:, 1:])


def penalty(torch, device):
    """A double backward on a 64-128-128-1 tanh MLP, batch 64."""
    nn = torch.nn
    layers = nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 1)
    model, x = nn.Sequential(*layers).to(device), torch.randn(64, 64).to(device).requires_grad_()

    def step():
        model.zero_grad()
        x.grad, scores = None, model(x)
        (slope,) = torch.autograd.grad(scores.sum(), x, create_graph=True)
        (scores.mean() + (slope**2).sum()).backward()

    return step, list(model.parameters())


def _per_sample(torch, model, inputs):
    """Leaves in each `.grad` the sum of the samples' squared gradients, to compare the engines."""
    func, labels = torch.func, torch.randint(10, inputs.shape[:1]).to(inputs.device)
    weights = {name: each.detach() for name, each in model.named_parameters()}

    def loss(weights, input, label):
        scores = func.functional_call(model, weights, input[None])
        return torch.nn.functional.cross_entropy(scores, label[None])

    gradients = func.vmap(func.grad(loss), in_dims=(None, 0, 0))
    for name, grads in gradients(weights, inputs, labels).items():
        model.get_parameter(name).grad = grads.square().sum(0)
    return lambda: gradients(weights, inputs, labels), list(model.parameters())


def per_sample_mlp(torch, device):
    """`vmap(grad(...))` on a 784-64-64-10 MLP, batch 64."""
    nn = torch.nn
    layers = nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)
    return _per_sample(torch, nn.Sequential(*layers).to(device), torch.randn(64, 784).to(device))


def per_sample_cnn(torch, device):
    """`vmap(grad(...))` on two convolutions and a linear layer, batch 64."""
    nn = torch.nn
    layers = [nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 3), nn.ReLU()]
    layers += [nn.MaxPool2d(2), nn.Flatten(), nn.Linear(400, 10)]
    images = torch.randn(64, 1, 28, 28).to(device)
    return _per_sample(torch, nn.Sequential(*layers).to(device), images)


def narrow(torch, device):
    """A 20-module MLP of width 16, where recording has most to do for least arithmetic."""
    return _classifier(torch, device, _pairs(torch, 10, 16), 32, 16)


def wide(torch, device):
    """An MLP whose time goes into matrix products, for a GPU."""
    return _classifier(torch, device, _pairs(torch, 4, 4096), 4096, 4096)
