"""Passes on several threads, passes nested so deep that PyTorch starts one, and forked workers."""

import threading

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


def work(x):
    for _ in range(20):
        y = x * 2
        y.register_hook(lambda grad: grad + 1)
        y.sum().backward()


leaves = [torch.ones(2, requires_grad=True) for _ in range(3)]
threads = [threading.Thread(target=work, args=(leaf,)) for leaf in leaves]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print([leaf.grad for leaf in leaves])


@torch.enable_grad()
def nest(depth):
    y = torch.ones(1, requires_grad=True) * 2
    y.register_hook(lambda _: nest(depth - 1) if depth else print("innermost"))
    y.backward()


nest(65)


class InTheWorker(nn.Module):
    def forward(self, x):
        return x + 1


class Numbers(Dataset):
    def __len__(self):
        return 400

    def __getitem__(self, index):
        return InTheWorker()(torch.tensor(index))


loader = DataLoader(Numbers(), batch_size=100, num_workers=2, multiprocessing_context="fork")
print([int(batch.sum()) for batch in loader])
