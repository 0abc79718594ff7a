"""Seeded random programs with hooks, views and writes. Both engines must log the same."""

import random

import pytest

from tests.oracle import agree, graph_of

OPERATIONS = [
    lambda torch, a, b: a * b,
    lambda torch, a, b: a + b,
    lambda torch, a, b: a - 2 * b,
    lambda torch, a, b: a.tanh(),
    lambda torch, a, b: (a / 4).exp(),
    lambda torch, a, b: a**2,
    lambda torch, a, b: a.sigmoid() * b.sum(),
    lambda torch, a, b: a.clone(),
    lambda torch, a, b: a.detach(),
    lambda torch, a, b: torch.stack([a, a * 3]).sum(0),
    lambda torch, a, b: torch.cat([a.reshape(-1), b.reshape(-1)])[1:3],
    lambda torch, a, b: a[0] if a.ndim else a[None],
    lambda torch, a, b: a.t(),
    lambda torch, a, b: a.view(-1)[:2],
    lambda torch, a, b: a.unbind()[-1] if a.ndim else a,
    lambda torch, a, b: a.mul_(1.5),
    lambda torch, a, b: a.add_(b.sum()),
    lambda torch, a, b: a.relu_(),
    lambda torch, a, b: a.__setitem__(..., b.mean()) or a,
]
HOOKS = ["tensor", "scaling", "retain", "pre", "post", "accumulated", "multi"]


def copied(value):
    if isinstance(value, tuple | list):
        return [copied(each) for each in value]
    return None if value is None else value.detach().clone()


class Program:
    def __init__(self, torch, seed):
        self.torch, self.random, self.log, self.handles = torch, random.Random(seed), [], []
        numbers = [[[self.random.uniform(-1, 1) for _ in "ab"] for _ in "ab"] for _ in "abc"]
        self.leaves = [torch.tensor(each, dtype=torch.float64) for each in numbers]
        self.leaves[0].requires_grad_(), self.leaves[1].requires_grad_()
        self.tensors = [leaf * 1 for leaf in self.leaves] + self.leaves[:1]

    def pick(self):
        return self.random.choice(self.tensors)

    def operate(self):
        self.tensors.append(self.random.choice(OPERATIONS)(self.torch, self.pick(), self.pick()))

    def hook(self):
        kind, tensor, name = self.random.choice(HOOKS), self.pick(), len(self.handles)

        def note(*given):
            self.log.append([kind, name, self.torch.is_grad_enabled(), copied(given)])

        def scale(grad):
            note(grad)
            return None if grad is None else grad * 2

        node, graph = tensor.grad_fn, self.torch.autograd.graph
        register = {
            "tensor": lambda: tensor.register_hook(note),
            "scaling": lambda: tensor.register_hook(scale),
            "retain": tensor.retain_grad,
            "pre": lambda: node and node.register_prehook(note),
            "post": lambda: node and node.register_hook(note),
            "accumulated": lambda: self.leaves[0].register_post_accumulate_grad_hook(note),
            "multi": lambda: graph.register_multi_grad_hook(
                [tensor, self.pick()], note, mode="any"
            ),
        }
        self.handles.append(register[kind]())

    def unhook(self):
        if self.handles and (handle := self.random.choice(self.handles)):
            handle.remove()

    def differentiate(self):
        loss = self.tensors[-1].sum() + self.pick().sum()
        self.log.append(graph_of(loss))
        if self.random.random() < 0.5:
            loss.backward(retain_graph=self.random.random() < 0.8)
        else:
            inputs, higher = [self.pick(), self.leaves[0]], self.random.random() < 0.5
            grads = self.torch.autograd.grad(loss, inputs, None, True, higher, allow_unused=True)
            self.log.append(copied(grads))
            self.tensors += [grad * 1 for grad in grads if grad is not None]
        self.log.append(copied([each.grad for each in self.tensors + self.leaves]))

    def run(self):
        moves = [self.operate] * 6 + [self.hook] * 4 + [self.unhook, self.differentiate]
        for move in [*self.random.choices(moves, k=16), self.differentiate]:
            try:
                move()
            except RuntimeError:
                self.log.append(f"{move.__name__} raised")
        return self.log + copied(self.tensors)


@pytest.mark.pytorch
@pytest.mark.parametrize("seed", range(300))
def test_a_random_program_logs_the_same(seed):
    agree(lambda torch: Program(torch, seed).run())
