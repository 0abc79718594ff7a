"""`torch.utils.data` gives PyTorch's batches, in PyTorch's order for a seed."""

import collections
import importlib
import random

import numpy as np
import pytest

import teachgrad
from tests.oracle import agree, pytorch

pytestmark = pytest.mark.pytorch

Pair = collections.namedtuple("Pair", "left right")


def names(torch):
    data = importlib.import_module(f"{torch.__name__}.utils.data")

    class Stream(data.IterableDataset):
        def __iter__(self):
            worker = data.get_worker_info()
            return iter(range(7) if worker is None else range(worker.id, 7, worker.num_workers))

        def __len__(self):
            return 7

    class Noisy(data.Dataset):
        def __getitem__(self, index):
            return index, torch.rand(2), random.random(), np.random.rand()

        def __len__(self):
            return 6

    rows = data.TensorDataset(torch.arange(20.0).reshape(10, 2), torch.arange(10))
    own = torch.Generator().manual_seed(3)
    return {**globals(), **vars(data), **locals()}


LOADERS = [
    "DataLoader(rows)",
    "DataLoader(rows, 4, shuffle=True)",
    "DataLoader(rows, 4, shuffle=True, drop_last=True, generator=own)",
    "DataLoader(rows, 5, shuffle=True, generator=own)",
    "DataLoader(rows, batch_size=None, shuffle=True)",
    "DataLoader(rows, 3, collate_fn=len, pin_memory=True)",
    "DataLoader(rows, 3, sampler=[9, 0, 4, 4])",
    "DataLoader(rows, batch_sampler=[[1], [2, 3]])",
    "DataLoader(rows, None, sampler=BatchSampler(RandomSampler(rows), 4, False))",
    "DataLoader(rows, 8, sampler=RandomSampler(rows, True, 70, own))",
    "DataLoader(rows, 8, sampler=RandomSampler(rows, num_samples=25))",
    "DataLoader(rows, 2, sampler=SubsetRandomSampler([1, 3, 5, 7]))",
    "DataLoader(rows, 4, sampler=WeightedRandomSampler(range(10), 12))",
    "DataLoader(rows, 4, sampler=WeightedRandomSampler(torch.rand(10), 5, False))",
    "DataLoader(Subset(rows, torch.tensor([4, 2, 0])), 2, shuffle=True)",
    "DataLoader(rows + Subset(rows, range(3)), 6)",
    "DataLoader(random_split(rows, [7, 3])[0], 4, shuffle=True)",
    "DataLoader(random_split(rows, [0.35, 0.35, 0.3], own)[0], 9)",
    "DataLoader(torch.arange(5), 2)",
    "DataLoader(np.arange(6.0).reshape(3, 2), 2)",
    "DataLoader([])",
    "DataLoader(Stream(), 3)",
    "DataLoader(Stream() + Stream(), 3, drop_last=True)",
    "DataLoader(Stream(), None)",
    "DataLoader(Stream(), 2, num_workers=2)",
    "DataLoader(Noisy(), 2, shuffle=True, num_workers=2)",
    "DataLoader(Noisy(), 2, shuffle=True, num_workers=1, persistent_workers=True)",
    "DataLoader(Noisy(), 3, num_workers=2, worker_init_fn=np.random.seed)",
]


@pytest.mark.parametrize("source", LOADERS)
def test_two_epochs_and_the_draws_around_them(source):
    def program(torch):
        loader, seen = eval(source, names(torch)), []
        for _ in range(2):
            epoch = iter(loader)
            seen += [len(loader), torch.rand(1), [(batch, torch.rand(1)) for batch in epoch]]
        return seen

    agree(program)


@pytest.mark.parametrize(
    "example",
    [
        "(1, 2.5, True, 'text', b'raw')",
        "(np.float32(1), np.float64(1), np.int32(1), np.bool_(1), np.ones((2, 1), np.uint8))",
        "{'a': [1, 2], 'b': {'c': torch.ones(2, requires_grad=True)}}",
        "collections.OrderedDict(a=1)",
        "Pair(1, np.ones(2))",
        "range(2)",
    ],
)
@pytest.mark.parametrize("call", ["default_collate([{0}, {0}])", "default_convert({0})"])
def test_collating(example, call):
    def program(torch):
        batch = eval(call.format(example), names(torch))
        return type(batch).__name__, batch

    agree(program)


@pytest.mark.parametrize(
    "source",
    [
        "DataLoader(rows, 0)",
        "DataLoader(rows, 2.0)",
        "DataLoader([], shuffle=True)",
        "DataLoader(rows, shuffle=True, sampler=[0])",
        "DataLoader(rows, 2, batch_sampler=[[0]])",
        "DataLoader(rows, None, drop_last=True)",
        "DataLoader(rows, num_workers=-1)",
        "DataLoader(rows, prefetch_factor=2)",
        "DataLoader(Stream(), shuffle=True)",
        "setattr(DataLoader(rows), 'batch_size', 2)",
        "DataLoader(rows)[0]",
        "next(DataLoader(rows))",
        "Dataset()[0]",
        "TensorDataset(torch.ones(2), torch.ones(3))",
        "ConcatDataset([])",
        "(rows + rows)[20]",
        "(rows + rows)[-21]",
        "random_split(rows, [5, 6])",
        "random_split(rows, [1.5, -0.5])",
        "RandomSampler(rows, replacement=1)",
        "WeightedRandomSampler([[1.0]], 1)",
        "default_collate([None])",
        "default_collate([[1], [1, 2]])",
        "default_collate([torch.ones(1), torch.ones(2)])",
        "default_collate([np.array(['a'])])",
    ],
)
def test_mistakes_raise_the_same_type(source):
    with pytest.raises(Exception) as theirs:
        eval(source, names(pytorch()))
    with pytest.raises(theirs.type):
        eval(source, names(teachgrad))
