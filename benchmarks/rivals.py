"""The workloads that HIPS autograd and MyGrad can run. A step returns its gradients."""

import numpy as np

import teachgrad


def _data_after_the_weights(layers, draw):
    """The numbers that the same seed gives in workloads.py."""
    teachgrad.manual_seed(0)
    for sizes in layers:
        teachgrad.nn.Linear(*sizes)
    return [each.numpy() for each in draw()]


def _chain(xp):
    def loss(x, w):
        y = x
        for _ in range(250):
            y = xp.tanh(y * w + x) * np.float32(0.9)
        return xp.sum(y)

    return loss


def _mlp(xp):
    inputs, labels = _data_after_the_weights(
        [(784, 256), (256, 10)], lambda: (teachgrad.randn(128, 784), teachgrad.randint(10, (128,)))
    )
    chosen = np.eye(10, dtype="float32")[labels]

    def loss(w1, b1, w2, b2):
        logits = xp.matmul(xp.maximum(xp.matmul(inputs, w1.T) + b1, np.float32(0)), w2.T) + b2
        return xp.mean(xp.log(xp.sum(xp.exp(logits), axis=1)) - xp.sum(logits * chosen, axis=1))

    return loss


def _penalty(xp):
    import autograd

    sizes = [(64, 128), (128, 128), (128, 1)]
    (inputs,) = _data_after_the_weights(sizes, lambda: [teachgrad.randn(64, 64)])

    def loss(w1, b1, w2, b2, w3, b3):
        def total(x):
            return xp.sum(xp.tanh(xp.tanh(x @ w1.T + b1) @ w2.T + b2) @ w3.T + b3)

        score, slope = autograd.value_and_grad(total)(inputs)
        return score / 64 + xp.sum(slope**2)

    return loss


def _on_autograd(build):
    import autograd
    import autograd.numpy as xp

    loss = build(xp)
    return autograd.grad(lambda arrays: loss(*arrays))


def _on_mygrad(build):
    import mygrad

    loss = build(mygrad)

    def gradients(arrays):
        tensors = [mygrad.tensor(each, copy=False) for each in arrays]
        loss(*tensors).backward()
        return [each.grad for each in tensors]

    return gradients


def step_of(library, workload, start):
    build = {"chain": _chain, "mlp": _mlp, "penalty": _penalty}.get(workload)
    if build is None or (library, workload) == ("mygrad", "penalty"):  # it has no second derivative
        return None
    gradients = {"autograd": _on_autograd, "mygrad": _on_mygrad}[library](build)
    arrays = [each.copy() for each in start]

    def step():
        found = gradients(arrays)
        if workload == "mlp":
            arrays[:] = [each - 0.01 * grad for each, grad in zip(arrays, found, strict=True)]
        return found

    return step
